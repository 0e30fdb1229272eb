#include "dicom/cielab.h"

#include "volume/grid.h"

#include <glib.h>

/* From linear sRGB to XYZ as a share of white's. */
static const nifti_dmat44 to_xyz = {{{0.43395, 0.37621, 0.18984, 0},
                                     {0.21267, 0.71515, 0.07218, 0},
                                     {0.01776, 0.10947, 0.87277, 0},
                                     {0, 0, 0, 1}}};
/* From the cube roots of those to L*, a* and b*, scaled. */
static const nifti_dmat44 to_lab = {{{0, 116 * 655.35, 0, -16 * 655.35},
                                     {500 * 257, -500 * 257, 0, 128 * 257},
                                     {0, 200 * 257, -200 * 257, 128 * 257},
                                     {0, 0, 0, 1}}};
static const double knee = 6.0 / 29; /* below it, a line stands in for the cube root */

void cielab_from_rgb(const double rgb[3], double lab[3]) {
    double linear[3], xyz[3];
    for (int n = 0; n < 3; n++)
        linear[n] = rgb[n] > 0.04045 ? pow((rgb[n] + 0.055) / 1.055, 2.4) : rgb[n] / 12.92;
    affine_apply(&to_xyz, linear, xyz);
    for (int n = 0; n < 3; n++)
        xyz[n] = xyz[n] > pow(knee, 3) ? cbrt(xyz[n]) : xyz[n] / (3 * knee * knee) + 4.0 / 29;
    affine_apply(&to_lab, xyz, lab);
    for (int n = 0; n < 3; n++)
        lab[n] = CLAMP(lab[n], 0, 65535);
}

void cielab_to_rgb(const double lab[3], double rgb[3]) {
    const nifti_dmat44 from_lab = nifti_dmat44_inverse(to_lab);
    const nifti_dmat44 from_xyz = nifti_dmat44_inverse(to_xyz);
    double xyz[3];
    affine_apply(&from_lab, lab, xyz);
    for (int n = 0; n < 3; n++)
        xyz[n] = xyz[n] > knee ? pow(xyz[n], 3) : 3 * knee * knee * (xyz[n] - 4.0 / 29);
    affine_apply(&from_xyz, xyz, rgb);
    for (int n = 0; n < 3; n++) {
        const double linear = CLAMP(rgb[n], 0, 1);
        rgb[n] = linear > 0.0031308 ? 1.055 * pow(linear, 1 / 2.4) - 0.055 : 12.92 * linear;
    }
}

/* Between sRGB, from 0 to 1, and CIELab as DICOM scales it, from 0 to 65535. White is D65, as it
 * is in dcmqi and so in 3D Slicer. */
#ifndef CIELAB_H
#define CIELAB_H

void cielab_from_rgb(const double rgb[3], double lab[3]);
void cielab_to_rgb(const double lab[3], double rgb[3]);

#endif

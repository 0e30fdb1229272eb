/* What series, structure sets and segmentations have in common. */
#ifndef ATTRIBUTES_H
#define ATTRIBUTES_H

#include "dicom/dataset.h"
#include "volume/grid.h"

#define CT_IMAGE_CLASS "1.2.840.10008.5.1.4.1.1.2"
#define MR_IMAGE_CLASS "1.2.840.10008.5.1.4.1.1.4"
#define STRUCTURE_SET_CLASS "1.2.840.10008.5.1.4.1.1.481.3"
#define SEGMENTATION_CLASS "1.2.840.10008.5.1.4.1.1.66.4"

/* Of doubles; NULL if a value is not a finite number. */
GArray *dicom_number_list(dicom_item *item, const char *keyword);
/* False unless there are exactly `count`. */
bool dicom_numbers(dicom_item *item, const char *keyword, int count, double *numbers);
double dicom_number(dicom_item *item, const char *keyword, double otherwise);
int dicom_integer(dicom_item *item, const char *keyword, int otherwise);
/* A coded string that is never freed; NULL if it is empty. */
const char *dicom_term(dicom_item *item, const char *keyword);
bool dicom_is(dicom_item *item, const char *keyword, const char *text);

/* The first item of a sequence in which a number has that value; NULL if there is none. */
dicom_item *dicom_find(dicom_item *item, const char *sequence, const char *keyword, int number);

/* A frame's own functional group, or else the shared one, or else the file itself, in which an
 * image of one frame has the same attributes. */
dicom_item *dicom_group(dicom_item *file, dicom_item *own_groups, const char *group);

/* A grid of one slice, 1 mm thick. */
bool dicom_read_plane(dicom_item *file, dicom_item *own_groups, voxel_grid *plane, GError **error);

/* The reverse: spacings and thickness, and the orientation; and where one slice lies. */
void dicom_set_plane(dicom_item *measures, dicom_item *orientation, const voxel_grid *grid);
void dicom_set_position(dicom_item *item, const voxel_grid *grid, int slice);

/* Where the first pixel of `plane` lies in the voxels of `grid`. False unless the two have the
 * same rows and columns, which run the same way. */
bool plane_in_grid(const voxel_grid *plane, const voxel_grid *grid, double at[3]);

void dicom_set_new_uid(dicom_item *item, const char *keyword);
void dicom_set_now(dicom_item *item, const char *date_keyword, const char *time_keyword);
/* Cuts UTF-8 text to what a long string holds. */
void dicom_set_name(dicom_item *item, const char *keyword, const char *name);
dicom_item *dicom_add_reference(dicom_item *item, const char *sequence, dicom_item *referenced);

void dicom_add_code(dicom_item *item, const char *sequence, const char *scheme, const char *value,
                    const char *meaning);

/* Gives a file that was filled a label and descriptions that tell it from its input in a list.
 * `mark` is added to the label, with a count if it is there already. */
void dicom_mark_label(dicom_item *file, const char *keyword, const char *mark);
void dicom_mark_description(dicom_item *file, const char *keyword);

/* What is derived from an image that was ever compressed with loss must say so too. */
void dicom_inherit_loss(dicom_item *file, dicom_item *image);

/* A file in UTF-8, of the same patient and study as `source`. */
dicom_item *dicom_new_beside(dicom_item *source, const char *sop_class, const char *modality);
/* Makes a file a new instance in a new series. */
void dicom_renew(dicom_item *file);

#endif

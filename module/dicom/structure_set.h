/* An RT Structure Set. Each structure is a layer on the scan's grid. */
#ifndef STRUCTURE_SET_H
#define STRUCTURE_SET_H

#include "dicom/header.h"

bool structure_set_read(volume_file *volume, dicom_item *file, GError **error);

/* A structure set for the volume's names, without contours. */
dicom_item *structure_set_new(const volume_file *volume);

/* Writes contours on the slices where the volume differs from `file`, and touches no others. */
bool structure_set_update(dicom_item *file, const volume_file *volume, GError **error);

/* Dates it now, withdraws its approval, and adds required attributes that it lacks. */
void structure_set_renew(dicom_item *file);

#endif

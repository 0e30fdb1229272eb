/* Finds the structure sets and segmentations in folders of DICOM files, and their series. */
#ifndef EXPORT_FOLDER_H
#define EXPORT_FOLDER_H

#include "formats/dicom.h"

export_finder export_folder_find;

#endif

/* The segmenter's input and output, as slicefill_train/ducts/segmenter.py defines them. */
#ifndef SF_SEGMENTER_H
#define SF_SEGMENTER_H

enum { SF_SLICE_BELOW, SF_SLICE_ITSELF, SF_SLICE_ABOVE, SF_SLICES_SEEN };
enum { SF_DUCT_LOGIT, SF_VESSEL_LOGIT, SF_LIVER_LOGIT, SF_LOGITS };
enum { SF_SEGMENTER_UNIT = 100, SF_TYPICAL_LIVER = 100 }; /* HU */

#endif

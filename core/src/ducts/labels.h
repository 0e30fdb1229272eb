#ifndef SF_LABELS_H
#define SF_LABELS_H

/* The values of a tree's voxels. */
enum {
    SF_LABEL_OPEN = 1,
    SF_LABEL_STONE,
    SF_LABEL_INTERRUPTION,
    SF_LABEL_BRIDGE,
    SF_LABEL_VEINS, /* beside ducts; on their own, vessels are open */
    SF_LABEL_END
};

#endif

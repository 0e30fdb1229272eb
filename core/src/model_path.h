#ifndef SF_MODEL_PATH_H
#define SF_MODEL_PATH_H

/* slicefill-models/METHOD.safetensors beside this library. The caller frees it; NULL when memory
 * runs out. */
char *sf_shipped_model_path(const char *method);

#endif

#ifndef SF_MODEL_PATH_H
#define SF_MODEL_PATH_H

/* `name` in this library's folder. The caller frees it; NULL when memory runs out. */
char *sf_path_beside_library(const char *name);

/* Likewise, slicefill-models/METHOD.safetensors. */
char *sf_shipped_model_path(const char *method);

#endif

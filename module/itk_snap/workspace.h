/* An ITK-SNAP workspace: XML of nested <folder key> and <entry key value>. What is not changed
 * here is written back as it was read. */
#ifndef WORKSPACE_H
#define WORKSPACE_H

#include "files/volume_file.h"

#include <libxml/tree.h>

typedef xmlDoc workspace;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(workspace, xmlFreeDoc)

/* The tag by which a user picks one of several segmentation layers. No tag of ours has a space:
 * ITK-SNAP's window cuts tags there when it loads a workspace. */
#define CONTOURS_TAG "Contours-to-fill"

/* Opens no file that the workspace names. Messages leave out the path. */
workspace *workspace_read(const char *path, GError **error);

/* The XML for a file in `folder`, which is absolute. Free it with g_free. */
char *workspace_to_text(workspace *project, const char *folder, GError **error);

/* Finds the files of a workspace that has been moved to `folder`, by ITK-SNAP's rule. */
void workspace_follow_move(workspace *project, const char *folder);

/* Arrays of xmlNode: every entry that names a file, and those of image and label layers alone. */
GPtrArray *workspace_files(workspace *project);
GPtrArray *workspace_layer_files(workspace *project);
/* The same for the layers of one role, such as "MainRole" or "SegmentationRole". */
GPtrArray *workspace_role_files(workspace *project, const char *role);

/* Free these with g_free. */
char *file_entry_path(xmlNode *entry);

void file_entry_set_path(xmlNode *entry, const char *path);

/* The layer's tag that starts so; NULL if there is none. Free it with g_free. */
char *file_entry_find_tag(xmlNode *entry, const char *start);
/* Adds `tag`, and removes those that start so. */
void file_entry_replace_tag(xmlNode *entry, const char *start, const char *tag);

/* The index of the layer that is named, or else tagged, or else first; -1 if there is none. */
int workspace_choose_layer(const GPtrArray *layers, const char *wanted, GError **error);

/* Makes the layer the first of the segmentations, which is the one that ITK-SNAP opens on. */
void workspace_put_first(workspace *project, xmlNode *layer);

/* Names the layers that have no nickname after their roles, since an upload hides files' names. */
void workspace_name_layers(workspace *project);

/* Gives the labels their names from the workspace's label table. */
void workspace_name_labels(workspace *project, volume_file *labels);

#endif

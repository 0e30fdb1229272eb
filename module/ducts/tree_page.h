/* One HTML file on a tree: its findings, its surface to turn, and its outlines on the slices. */
#ifndef TREE_PAGE_H
#define TREE_PAGE_H

#include "ducts/tree.h"

/* `scan` is the denser one, and `surfaces` are those of the tree's labels. NULL on failure. */
GBytes *tree_page(const duct_tree *tree, const volume_file *scan, const GArray *surfaces,
                  int threads, GError **error);

#endif

/* Files that people get in place of a model or its weights, or take for one. */
#ifndef SG_WRONG_FILE_H
#define SG_WRONG_FILE_H

#include "support/text.h"

/* Gives words such as "a zip archive", or NULL. */
const char *sg_describe_wrong_file(sg_text content);

#endif

/* A node that makes a large constant out of smaller ones, as a weight's dequantizer does, is a
 * *weight maker*. Its reader alone would be charged the large constant, so a search that met the
 * reader first would close a region that has room for both. So the two become one atom. */
#ifndef SG_WEIGHT_MAKERS_H
#define SG_WEIGHT_MAKERS_H

#include "grouping/grouping.h"

/* Makes the atoms anew, with each weight maker in that of its only reader. */
sg_status sg_join_weight_makers(sg_grouping *g);

#endif

/* The report of a run, as JSON. docs/report.md describes it. */
#ifndef SG_REPORT_H
#define SG_REPORT_H

#include "partition/run.h"
#include "support/sink.h"

/* Any failure is left in the sink. */
void sg_report_write(const sg_run *run, sg_sink *sink);

#endif

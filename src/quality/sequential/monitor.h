/* What running a risk-adjusted test shares with finding its chance of a false alarm. */
#ifndef WALD_QUALITY_MONITOR_H
#define WALD_QUALITY_MONITOR_H

#include "base/job.h"
#include "wald/sequential.h"

/* A sum touches a bound that it equals but for rounding. */
#define TOUCH 1e-11

/* A row's log-likelihood ratio is observed * log(ratio) less this. */
double monitor_allowance(const wald_monitor *monitor, double expected);

bool check_monitor(Job *job, const wald_monitor *monitor);
bool check_expected(Job *job, wald_observation family, double expected, size_t row);

#endif

/* Every operation, in the order of `wald --help`. OPERATION(x) stands for `x_operation`.
 * This file is included once for each meaning of OPERATION, so it has no guard. */

/* Decisions */

/* Beliefs */

/* Networks */

/* Tests and quality control */

/* Adaptive decisions */

/* Tools */

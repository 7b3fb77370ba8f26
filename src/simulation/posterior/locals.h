/* The local unknowns: the effects of a hierarchical model's groups, or the labels of a mixture's
 * rows. Given the few unknowns at the top, each is a problem in one or two dimensions, so it can be
 * summed out, and drawn.
 *
 * A label is summed over its states. A real is summed by a quadrature of so many nodes, shifted at
 * random. That makes the density an unbiased estimate, and one node, chosen by its weight, a proper
 * draw. So importance sampling stays exact. */
#ifndef WALD_SIMULATION_POSTERIOR_LOCALS_H
#define WALD_SIMULATION_POSTERIOR_LOCALS_H

#include "simulation/posterior/banded.h"

enum { FEWEST_NODES = 4, MOST_NODES = 32, MOST_NODES_FOR_PAIRS = 9 };

/* Draws them for the block that starts with this particle. The joint score plus `correction` is
 * then the log density of the unknowns at the top. */
void locals_draw(Population *population, size_t first, size_t nodes, double *correction);

/* As locals_draw, but see banded_propose. */
void locals_propose(Population *population, size_t first, Noise noise, double *correction);

/* Gives that density for the particles at Population.inputs. With no nodes it is Laplace's
 * approximation, which is smooth enough to climb. */
void locals_integrate(Population *population, size_t nodes, size_t stage, double *density);

/* The same with the labels summed out, parted into prior and likelihood for tempering. */
void locals_score(Population *population, size_t stage, Scores out);

#endif

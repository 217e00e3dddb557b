// The argument of the kernels that give a team to each row and target.
#pragma once
#include "select/selector.cuh"
#include "select/shortlist.cuh"

struct Teams {
  Selection selection;
  Sampling sampling;
  Shortlists shortlists; // If HAS_SHORTLISTS.
};

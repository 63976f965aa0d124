// How strongly each label depends on the features: a statistic summed over all of them.
#pragma once

#include <vector>

#include "sparse.hpp"

namespace lxc {

// G² and χ² test the 2 x 2 table of (feature > 0) and the label. Fisher's Z and t are absolute
// values, from Pearson's correlation.
enum class Statistic { g2, chi2, fisher_z, t };

// `features` is rows x features and `by_label` is labels x rows; neither repeats an id in a row.
// A constant label or feature contributes 0.
std::vector<double> label_scores(const CsrView& features, const CsrView& by_label,
                                 Statistic statistic, const Runner& runner);

}  // namespace lxc

// Steps of the prices that move many rows at once. They only bring the sizes nearer to the quotas:
// the paths would reach the optimum from any prices.
#pragma once

#include "paths.h"

namespace kmeans_fast::sizes {

// The step that just this many of the margins are below, or else the greatest.
inline double step_past(std::vector<double>& margins, Index count) {
    if (margins.empty()) return 0;
    const auto nth = margins.begin() + std::min(count, Index(margins.size()) - 1);
    std::nth_element(margins.begin(), nth, margins.end());
    return *nth;
}

// Each cluster with too many rows gets so costly that those leave. At the sink's price its quota
// would change, so it stops there.
inline void raise_prices(const Members& members, const Paths& paths, const Workers& workers,
                         std::vector<double>& prices) {
    const double sink = prices.back();
    workers.each(Index(prices.size()) - 1, 10 * double(members.count), [&](Index cluster, int) {
        if (paths.excess(cluster) <= 0) return;
        double& price = prices[cluster];
        std::vector<double> margins;
        for (const Member& member : members.of(cluster))
            if (const double margin = members.margin(member, cluster); margin < infinity)
                margins.push_back(std::max(0.0, margin));
        const double raised = price + step_past(margins, paths.excess(cluster));
        price = price < sink ? std::min(raised, sink) : raised;
    });
}

// Each cluster with too few gets so cheap that it wins them. Paths could only raise all other
// prices instead, and would need a wide survey of every border for that. Returns whether any fell.
inline bool lower_prices(const Members& members, const Paths& paths, const Workers& workers,
                         std::vector<double>& prices) {
    const Index clusters = Index(prices.size()) - 1;
    std::vector<std::vector<double>> margins(clusters);
    bool is_any = false;
    for (Index cluster = 0; cluster < clusters; ++cluster) {
        for (const Member& member : members.of(cluster)) {
            if (paths.excess(member.rival) >= 0) continue;
            if (const double margin = members.margin(member, cluster); margin < infinity)
                margins[member.rival].push_back(std::max(0.0, margin)), is_any = true;
        }
        workers.poll();
    }
    const double sink = prices.back();
    workers.each(clusters, 10 * double(members.count), [&](Index cluster, int) {
        double& price = prices[cluster];
        // Too far is better than too short, since paths mend an excess locally.
        const double lowered = price - step_past(margins[cluster], 2 - 2 * paths.excess(cluster));
        price = price > sink ? std::max(lowered, sink) : lowered;
    });
    return is_any;
}

}  // namespace kmeans_fast::sizes

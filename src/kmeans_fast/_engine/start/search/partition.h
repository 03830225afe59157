// Clusters of the points, with their means and errors, and the ways to change them.
#pragma once

#include <limits>
#include <utility>

#include "base/points.h"
#include "meter.h"
#include "random.h"

namespace kmeans_fast::search {

constexpr double infinity = std::numeric_limits<double>::infinity();

// A mass that is found by subtraction, and is less than this share of the whole, is measured
// afresh.
constexpr double least_kept_share = 1e-4;

// Rows that the caller changes meanwhile can make a NaN, which nothing may sort by.
inline double ordered(double value) { return std::isnan(value) ? infinity : value; }

struct Member {
    double weight;
    std::int32_t row;
    bool is_beyond = false;  // the cluster's split
    double due = -infinity;  // the reading of the cluster's clock at which it must be judged again
};

struct Neighbour {
    std::int32_t cluster;
    double gap;  // between the means, when it was last measured
};

// What a cluster's error follows from.
struct Mass {
    double weight = 0;
    double scatter = 0;  // Σ weight × squared distance to the mean
};

// All else but its lists.
struct Standing : Mass {
    double radius = infinity;       // no member is known to lie farther out
    double clock = 0;               // how much of its members' slack the drifts may have loosened
    double drift = 0;               // of the mean, in the latest step
    double total_drift = infinity;  // the drifts since its neighbours were listed
    double reach = infinity;        // the gap up to which a cluster is its neighbour
    double gain = 0;                // of its split
    double outlier_error = 0;       // how much more than is usual its remotest member adds
    Mass beyond, rest;              // its split
    double churn = infinity;        // the weight that has come or gone since it was split
    bool is_changed = false;        // since the latest step
    bool suits_bytes = false;  // It is not too tight for its place, so bytes tell what matters.
};

struct Cluster : Standing {
    std::vector<Member> members;
    std::vector<Neighbour> neighbours;
    Index leavers = 0;        // members that have moved, but still hold their places
    bool is_vague = false;    // Its mean and mass are what was left of far larger numbers.
    bool is_touched = false;  // Its members or mean differ from the saved ones.

    bool is_live() const { return !members.empty(); }
    Index size() const { return Index(members.size()); }
};

// What one thread works in.
struct Workspace {
    Space<double> row, total, tile, squares, values;
    Space<float> gaps;
    Space<std::int32_t> list, words, pairs;
    Bytes bytes;
};

class Partition {
  public:
    Partition(const Points& rows, MeteredWorkers& threads)
        : points(rows), workers(threads), workspaces(workers.size()) {}

    // Makes room for this many clusters. A slot without members is free.
    void reserve(Index slots) {
        if (slots <= Index(clusters.size())) return;
        clusters.resize(slots);
        prices.resize(slots);
        for (Space<double>* table : {&means_, &previous_}) {
            Space<double> larger;
            std::copy_n(table->data(), capacity_ * points.width,
                        larger.at_least(slots * points.width));
            *table = std::move(larger);
        }
        halves_.at_least(slots * points.width);
        capacity_ = slots;
        if (!points.has_bytes()) return;
        bytes.allocate(slots, points.width);
        for (const std::int32_t cluster : live()) publish(cluster);
    }

    double* mean(Index cluster) const { return means_.data() + cluster * points.width; }

    // After a split, the way from the mean to that of the members beyond.
    double* half(Index cluster) const { return halves_.data() + cluster * points.width; }

    void write_means(double* table) const {
        for (const std::int32_t cluster : live())
            table = std::copy_n(mean(cluster), points.width, table);
    }

    // Each member's place among those means.
    void write_labels(std::int32_t* labels) const {
        std::int32_t place = 0;
        for (const Cluster& cluster : clusters) {
            for (const Member& member : cluster.members) labels[member.row] = place;
            place += cluster.is_live();
        }
    }

    Index count() const {
        return std::count_if(clusters.begin(), clusters.end(),
                             [](const Cluster& cluster) { return cluster.is_live(); });
    }

    std::vector<std::int32_t> live() const {
        return where([](const Cluster&) { return true; });
    }

    template <class Test>
    std::vector<std::int32_t> where(Test test) const {
        std::vector<std::int32_t> found;
        found.reserve(clusters.size());
        for (Index at = 0; at < capacity_; ++at)
            if (clusters[at].is_live() && test(clusters[at])) found.push_back(std::int32_t(at));
        return found;
    }

    // The cycles of one pass over the members of these clusters.
    double pass_cost(const std::vector<std::int32_t>& list) const {
        Index rows = 0;
        for (const std::int32_t cluster : list) rows += clusters[cluster].size() + 2;
        return double(rows) * points.row_cost();
    }

    // Under the cosine metric, the error about the normalised mean. Its length is √(1 - scatter /
    // weight), as the points are unit rows.
    double error(const Mass& mass) const {
        if (!points.spherical) return mass.scatter;
        return 2 * mass.scatter / (1 + std::sqrt(std::max(1 - mass.scatter / mass.weight, 0.0)));
    }

    double total_error() const {
        double total = 0;
        for (const Cluster& cluster : clusters)
            if (cluster.is_live()) total += error(cluster);
        return total;
    }

    // How much the error rises if two masses at a squared distance become one (Ward 1963).
    double joining_cost(const Mass& one, const Mass& other, double square) const {
        const double added = added_scatter(one, other, square);
        if (!points.spherical) return added;
        const Mass both{one.weight + other.weight, one.scatter + other.scatter + added};
        return error(both) - error(one) - error(other);
    }

    static double added_scatter(const Mass& one, const Mass& other, double square) {
        return one.weight / (one.weight + other.weight) * other.weight * square;
    }

    // Works a cluster's mean and mass out afresh, about its heaviest member so that little cancels.
    void measure(Index index, Workspace& workspace) {
        Cluster& cluster = clusters[index];
        const Index width = points.width;
        double *centre = mean(index), *total = workspace.total.at_least(width),
               *space = workspace.row.at_least(width);
        const Member* heaviest = cluster.members.data();
        cluster.weight = cluster.scatter = 0;
        for (const Member& member : cluster.members) {
            cluster.weight += member.weight;
            if (member.weight > heaviest->weight) heaviest = &member;
        }
        std::copy_n(points.read(heaviest->row, space, reads_roughly(cluster)), width, centre);
        std::fill_n(total, width, 0.0);
        const double unit = 1 / cluster.weight;
        double spread = 0, shift = 0;
        visit_rows(cluster, space, [&](Index at, const double* row) {
            const double share = cluster.members[at].weight * unit;
            spread += share * points.add_gap(row, centre, share, total);
        });
        for (Index column = 0; column < width; ++column) {
            shift += total[column] * total[column];
            centre[column] += total[column];
        }
        cluster.scatter = cluster.weight * std::max(spread - shift, 0.0);
        workers.charge(double(cluster.size() + 4) * points.row_cost());
        const bool was_rough = reads_roughly(cluster);
        cluster.suits_bytes = is_loose(cluster, centre);
        if (was_rough && !cluster.suits_bytes) measure(index, workspace);
    }

    bool reads_roughly(const Cluster& cluster) const {
        return cluster.suits_bytes && !points.is_cached();
    }

    bool is_loose(const Mass& mass, const double* centre) const {
        return points.has_bytes() && mass.scatter / mass.weight >
                                         tight_share * points.square(centre, points.origin.data());
    }

    template <class Visit>
    void visit_rows(const Cluster& cluster, double* space, Visit visit) const {
        const bool roughly = reads_roughly(cluster);
        const Index ahead = points.is_cached() ? cluster.size() : 2 + columns_ahead / points.width;
        for (Index at = 0; at < cluster.size(); ++at) {
            if (at + ahead < cluster.size()) points.fetch(cluster.members[at + ahead].row, roughly);
            visit(at, points.read(cluster.members[at].row, space, roughly));
        }
    }

    // For a cluster that has new members altogether: nothing that was known of it holds.
    void renew(Index index) {
        Cluster& cluster = clusters[index];
        const Mass mass = cluster;
        static_cast<Standing&>(cluster) = Standing();
        static_cast<Mass&>(cluster) = mass;
        cluster.suits_bytes = is_loose(cluster, mean(index));
        cluster.drift = infinity;
        cluster.is_changed = cluster.is_touched = true;
    }

    void merge(Index into, Index from) {
        Cluster &one = clusters[into], &other = clusters[from];
        one.scatter +=
            other.scatter + added_scatter(one, other, points.square(mean(into), mean(from)));
        one.weight += other.weight;
        points.kernels.search.pull(mean(from), other.weight / one.weight, points.width, mean(into));
        one.members.insert(one.members.end(), other.members.begin(), other.members.end());
        other.members.clear();
        renew(into);
        renew(from);
    }

    // Measures how far the changed means have drifted, and prices them anew.
    void close_step() {
        for (Cluster& cluster : clusters)
            if (!cluster.is_changed) cluster.drift = 0;
        const auto changed = where([](const Cluster& cluster) { return cluster.is_changed; });
        const double cost = double(changed.size()) * 4 * points.row_cost();
        workers.charge(cost);
        workers.each(Index(changed.size()), cost, [&](Index at, int) {
            Cluster& cluster = clusters[changed[at]];
            if (cluster.total_drift < infinity)
                cluster.drift = std::sqrt(points.square(mean(changed[at]), previous(changed[at])));
            cluster.total_drift += cluster.drift;
            cluster.radius += cluster.drift;
            cluster.is_changed = false;
            publish(changed[at]);
        });
    }

    // Both follow a closed step. Only what was touched in between is copied.
    void save() {
        saved_.resize(clusters.size());
        const bool is_new = saved_capacity_ != capacity_;
        saved_means_.at_least(capacity_ * points.width);
        saved_capacity_ = capacity_;
        for (Index at = 0; at < capacity_; ++at) {
            clusters[at].is_touched |= is_new;
            if (clusters[at].is_touched && clusters[at].is_live())
                std::copy_n(mean(at), points.width, saved_means_.data() + at * points.width);
            copy(clusters[at], saved_[at], clusters[at].is_touched);
        }
    }

    void restore() {
        for (Index at = 0; at < capacity_; ++at) {
            const bool is_touched = clusters[at].is_touched;
            copy(saved_[at], clusters[at], is_touched);
            if (!is_touched || !clusters[at].is_live()) continue;
            std::copy_n(saved_means_.data() + at * points.width, points.width, mean(at));
            publish(at);
        }
    }

    // A single point has no spread, but is as good as the gaps to its neighbours are wide.
    bool suits_bytes(Index index) const {
        const Cluster& cluster = clusters[index];
        return cluster.suits_bytes || (cluster.size() == 1 && has_wide_reach(index));
    }

    bool has_wide_reach(Index index) const {
        const double reach = clusters[index].reach;
        return reach < infinity && is_loose({1, reach * reach / 4}, mean(index));
    }

    const Points& points;
    MeteredWorkers& workers;
    std::vector<Workspace> workspaces;
    std::vector<Cluster> clusters;
    std::vector<Price> prices;
    Bytes bytes;  // of the means, if the points have them

  private:
    // A cluster whose mean square is below this share of its mean's is too tight for bytes.
    static constexpr double tight_share = 0.02;
    // More hide a longer wait for memory; fewer keep the cache clear.
    static constexpr Index columns_ahead = 256;

    double* previous(Index cluster) const { return previous_.data() + cluster * points.width; }

    void publish(Index index) {
        const Cluster& cluster = clusters[index];
        Price& price = prices[index] = {cluster.weight, 1, 0, 0};
        if (points
                .spherical) {  // The error's tangent, which promises a move no less than it gains.
            const double length = std::sqrt(std::max(1 - cluster.scatter / cluster.weight, 1e-4));
            price.slope = 1 / length;
            price.offset = -(1 - length) * (1 - length) / length;
        }
        price.usual_factor = price.slope * price.weight / (price.weight + points.usual_weight);
        std::copy_n(mean(index), points.width, previous(index));
        if (points.has_bytes())
            bytes.pack(points.kernels, index, mean(index), points.origin.data(), points.width,
                       false);
    }

    void copy(Cluster& from, Cluster& to, bool with_members) {
        static_cast<Standing&>(to) = from;
        to.neighbours = from.neighbours;
        if (with_members) to.members = from.members;
        from.is_touched = to.is_touched = false;
        workers.charge(double(40 + to.neighbours.size() + (with_members ? to.members.size() : 0)));
    }

    Index capacity_ = 0, saved_capacity_ = 0;
    Space<double> means_, previous_, halves_, saved_means_;
    std::vector<Cluster> saved_;
};

}  // namespace kmeans_fast::search

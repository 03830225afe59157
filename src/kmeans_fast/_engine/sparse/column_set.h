// A set of columns as bits, which tells each one's place among them without a search.
#pragma once

#include "rows.h"

namespace kmeans_fast::sparse {

class ColumnSet {
  public:
    explicit ColumnSet(Index width) : width_(width) {}

    // Adds the columns, and replaces each by the count of lower ones in the set. Leaves those that
    // were new in `added`, in rising order. `words` is only for working in.
    void add_and_rank(std::int32_t* columns, Index count, std::vector<std::int32_t>& added,
                      std::vector<SetWord>& words, const Kernels& kernels) {
        bits_.resize(word_of(width_) + 1);
        words.resize(bits_.size());
        for (std::size_t at = 0; at < bits_.size(); ++at) words[at].bits = bits_[at];
        for (Index at = 0; at < count; ++at)
            words[word_of(columns[at])].bits |= bit_of(columns[at]);
        const Index size = kernels.sparse.count_before(words.data(), Index(words.size()));
        added.resize(size - std::exchange(size_, size) + 2);
        kernels.sparse.list_added(words.data(), bits_.data(), Index(words.size()), added.data());
        added.resize(added.size() - 2);
        kernels.sparse.rank_in_set(words.data(), columns, count);
    }

    void remove(std::int32_t column) {
        bits_[word_of(column)] ^= bit_of(column);
        --size_;
    }

  private:
    static std::size_t word_of(Index column) { return std::size_t(column) / 32; }
    static std::uint32_t bit_of(Index column) { return std::uint32_t(1) << (column & 31); }

    Index width_, size_ = 0;
    std::vector<std::uint32_t> bits_;
};

}  // namespace kmeans_fast::sparse

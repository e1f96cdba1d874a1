// Matches in the order in which they were found.
#pragma once

#include "match/bound/path.hpp"
#include "support/buffer.hpp"

namespace spectre {

class MatchList {
 public:
  struct Match {
    Row start;
    size_t spans_end;
  };

  size_t size() const { return matches_.size(); }
  size_t bytes() const { return matches_.size() * sizeof(Match) + spans_.size() * sizeof(Span); }
  Row start(size_t match) const { return matches_[match].start; }
  std::span<const Span> spans(size_t match) const { return spans(match, match + 1); }

  // The spans of the matches from `begin` up to `end`.
  std::span<const Span> spans(size_t begin, size_t end) const {
    return {spans_.data() + spans_before(begin), spans_.data() + spans_before(end)};
  }

  void add(Row start, std::span<const Span> spans) {
    make_room(spans_, spans.size());
    make_room(matches_, 1);
    for (const Span& span : spans) spans_.push_back(span);
    matches_.push_back({start, spans_.size()});
  }

  void append(const MatchList& other, size_t begin, size_t end) {
    for (size_t match = begin; match < end; ++match) add(other.start(match), other.spans(match));
  }

  void truncate(size_t size) {
    matches_.resize(size);
    spans_.resize(spans_before(size));
  }

 private:
  template <class T>
  using Items = std::vector<T, SpareAllocator<T>>;

  // Copies cost more than short matches do, and untouched memory is free unless it is spare pages.
  template <class T>
  static void make_room(Items<T>& items, size_t more) {
    if (items.size() + more <= items.capacity()) [[likely]]
      return;
    items.reserve((items.size() * sizeof(T) < SparePages::kLeastBytes / 4 ? 4 : 2) *
                  (items.size() + more));
  }

  size_t spans_before(size_t match) const { return match == 0 ? 0 : matches_[match - 1].spans_end; }

  Items<Match> matches_;
  Items<Span> spans_;
};

}  // namespace spectre

// Matches in the order in which they were found.
#pragma once

#include "match/path.hpp"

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
    spans_.insert(spans_.end(), spans.begin(), spans.end());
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
  size_t spans_before(size_t match) const { return match == 0 ? 0 : matches_[match - 1].spans_end; }

  std::vector<Match> matches_;
  std::vector<Span> spans_;
};

}  // namespace spectre

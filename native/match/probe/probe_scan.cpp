// Passing over the words in which a simple comparison holds on no row, which most words are.
#include "match/probe/probe.hpp"

namespace spectre {

Word Probe::scan_directly(VariableId variable, Word from, Word to) {
  const Condition& condition = conditions_[variable];
  Evaluation& evaluation = *evaluations_[variable];
  const ConsumedSet::Words committed = view_.committed().words();
  HitSheet::Line* line = sheet_ && sees_first_row_only(variable) && from < to
                             ? sheet_->line_of(&condition, match_.spans().front().first(), from)
                             : nullptr;
  Word word = from;
  const auto stop_at = [&](RowMask hits) {
    evaluation.scanned = hits;
    meter_.tick(word - from);
    return word;
  };
  if (line && line->words.contains(word)) {
    const Mask* mask = sheet_->masks_of(*line) + (word - line->words.begin);
    for (const Word end = std::min(to, line->words.end); word < end; ++word, ++mask) {
      if ((*mask & ~committed[word]) != 0) return stop_at({word, *mask});
    }
  }
  const bool goes_on = line && line->words.end == word;
  const std::span<Mask> room = goes_on ? sheet_->room_after(*line, to) : std::span<Mask>();
  const Word first = word;
  RowMask hits{-1, 0};
  int empty = 0;
  word =
      evaluation.direct->scan(first, to, [&, gate = condition.gate, committed](Word at, auto test) {
        constexpr int kShortGap = 16;
        Mask rows = gate[at] & ~committed[at];
        empty = rows == 0 ? empty + 1 : 0;
        if (empty > kShortGap) return false;
        if (rows != 0) rows &= test();
        if (static_cast<size_t>(at - first) < room.size()) room[at - first] = rows;
        if (rows != 0) hits = {at, rows};
        return rows == 0;
      });
  if (goes_on)
    sheet_->extend(*line, std::min<size_t>(room.size(), word - first + (hits.bits != 0)));
  stop_at(hits);
  return hits.bits != 0 ? word : gates_.next_word(variable, word, to);
}

// `enough` if it cannot tell.
int64_t Probe::count_on_sheet(VariableId variable, Extent rows, int64_t enough) {
  const Extent words{word_of(rows.begin), words_for(rows.end)};
  const HitSheet::Line* line = sheet_->find(&conditions_[variable], match_.spans().front().first());
  if (!line || words.begin < line->words.begin || words.end > line->words.end) return enough;
  const ConsumedSet::Words committed = view_.committed().words();
  const Mask* mask = sheet_->masks_of(*line) + (words.begin - line->words.begin);
  int64_t count = 0;
  for (Word word = words.begin; word < words.end && count < enough; ++word)
    count += std::popcount(*mask++ & ~committed[word]);
  if (count < enough) meter_.tick(words.size() + count);  // As many as the search would have taken.
  return count;
}

void Probe::scout(VariableId variable, Extent rows) {
  const Extent words{word_of(rows.begin), words_for(rows.end)};
  if (rows.size() <= 0 || !evaluation_of(variable).direct) return;
  HitSheet::Line* line = sheet_->line_of(&conditions_[variable], rows.begin - 1, words.begin);
  if (!line) return;
  const std::span<Mask> room = sheet_->room_after(*line, words.end);
  const auto note = [gate = conditions_[variable].gate, out = room.data(), first = words.begin](
                        Word word, auto test) {
    out[word - first] = gate[word] == 0 ? 0 : gate[word] & test();
    return true;
  };
  DirectTest& direct = *focus(variable, rows.begin).direct;
  sheet_->extend(*line,
                 direct.scan(words.begin, words.begin + std::ssize(room), note) - words.begin);
}

}  // namespace spectre

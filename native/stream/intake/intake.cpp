#include "stream/intake/intake.hpp"

namespace spectre {
namespace {

// Learning a dictionary that is much longer than its batch costs more than it saves.
constexpr int64_t kMostEntriesPerRow = 4;

int block_at(int64_t at, int64_t size) {
  return static_cast<int>(std::min<int64_t>(kLanes, size - at));
}

// The offsets and the bytes. Empty for other layouts, which are then not recognised.
template <class Offset>
std::pair<std::string_view, std::string_view> contents_of(const Chunk& entries) {
  const Offset* offsets = entries.at<Offset>(0);
  return {{reinterpret_cast<const char*>(offsets), (entries.size + 1) * sizeof(Offset)},
          {static_cast<const char*>(entries.text_buffers[0]) + offsets[0],
           static_cast<size_t>(offsets[entries.size] - offsets[0])}};
}

}  // namespace

Intake::Intake(const StreamPlan& plan, TextPool& texts)
    : plan_(plan), texts_(texts), dictionaries_(plan.options.stored.size()) {
  for (const StreamPlan::Lookup& lookup : plan.lookups) {
    Finder& finder = finders_.emplace_back(Finder{lookup});
    for (const std::string& text : lookup.texts) finder.texts.intern(text);
  }
}

void Intake::forget_dictionaries() { std::ranges::fill(dictionaries_, Dictionary{}); }

void Intake::read(const ArrowSchema& schema, const ArrowArray& batch, Store& store, Row to) {
  for (int column = 0; column < std::ssize(plan_.options.stored); ++column) {
    const StreamOptions::Stored& stored = plan_.options.stored[column];
    if (stored.field >= schema.n_children) throw std::invalid_argument("a column is missing");
    const ArrowSchema& field = *schema.children[stored.field];
    const ArrowArray& array = *batch.children[stored.field];
    const Chunk chunk = view_of(field, array);
    const Chunk values = field.dictionary ? view_of(*field.dictionary, *array.dictionary) : chunk;
    if (kind_of(values.layout) != stored.kind || stored.is_dictionary != bool(field.dictionary) ||
        chunk.size != batch.length) {
      throw std::invalid_argument("a column is not as the stream was told");
    }
    if (field.dictionary) {
      read_encoded(column, chunk, values, store, to);
    } else {
      read_plain(chunk, store[column], to);
    }
  }
}

void Intake::read_plain(const Chunk& chunk, Cells& cells, Row to) {
  if (const void* values = chunk.direct(0)) {
    std::memcpy(cells.address(to), values, chunk.size * width_of(cells.kind()));
    if (!chunk.validity && !cells.may_have_nulls()) return;
  }
  for (int64_t at = 0; at < chunk.size; at += kLanes) {
    const int count = block_at(at, chunk.size);
    cells.set_nulls(to + at, count, chunk.nulls(at, count));
    if (cells.kind() == Kind::Bool) {
      cells.set_truths(to + at, count, chunk.bits(at, count));
    } else if (!chunk.direct(0)) {
      chunk.decode(at, count, cells.address(to + at));
    }
    if (cells.kind() != Kind::Text) continue;
    texts_.adopt({cells.as<std::string_view>() + to + at, static_cast<size_t>(count)});
  }
}

// Returns whether the column's dictionary now is this one.
bool Intake::learn(int column, const Chunk& entries, int64_t rows) {
  if (entries.size == 0 || entries.size > kMostEntriesPerRow * rows) return false;
  const auto [offsets, bytes] = entries.layout == Layout::Offsets32 ? contents_of<int32_t>(entries)
                                : entries.layout == Layout::Offsets64
                                    ? contents_of<int64_t>(entries)
                                    : std::pair<std::string_view, std::string_view>();
  Dictionary& known = dictionaries_[column];
  if (!offsets.empty() && offsets == known.offsets && bytes == known.bytes) return true;
  known = {std::string(offsets), std::string(bytes), std::vector<std::string_view>(entries.size)};
  for (int64_t i = 0; i < entries.size; ++i) known.texts[i] = entries.text(i);
  texts_.adopt(known.texts);
  for (Finder& finder : finders_) {
    if (finder.lookup.text != column) continue;
    finder.codes.clear();
    for (const std::string_view text : known.texts) finder.codes.push_back(finder.find(text));
  }
  return true;
}

void Intake::read_encoded(int column, const Chunk& indices, const Chunk& entries, Store& store,
                          Row to) {
  const bool is_known = learn(column, entries, indices.size);
  const std::string_view* known = dictionaries_[column].texts.data();
  for (int64_t at = 0; at < indices.size; at += kLanes) {
    const int count = block_at(at, indices.size);
    int64_t entry[kLanes];
    indices.decode_integers(at, count, entry);
    Mask nulls = indices.nulls(at, count);
    for_each_lane(nulls, [&](int lane) { entry[lane] = 0; });
    for_each_lane(entries.validity ? first_lanes(count) & ~nulls : 0,
                  [&](int lane) { nulls |= Mask{entries.is_null(entry[lane])} << lane; });
    store[column].set_nulls(to + at, count, nulls);

    std::string_view* texts = store[column].as<std::string_view>() + to + at;
    if (is_known) {
      for (int i = 0; i < count; ++i) texts[i] = known[entry[i]];
    } else {
      for (int i = 0; i < count; ++i) texts[i] = nulls >> i & 1 ? "" : entries.text(entry[i]);
      texts_.adopt({texts, static_cast<size_t>(count)});
    }
    for (const Finder& finder : finders_) {
      if (finder.lookup.text != column) continue;
      store[finder.lookup.codes].set_nulls(to + at, count, nulls);
      int64_t* codes = store[finder.lookup.codes].as<int64_t>() + to + at;
      const int64_t* found = finder.codes.data();
      for (int i = 0; is_known && i < count; ++i) codes[i] = found[entry[i]];
      for (int i = 0; !is_known && i < count; ++i) codes[i] = finder.find(texts[i]);
    }
  }
}

}  // namespace spectre

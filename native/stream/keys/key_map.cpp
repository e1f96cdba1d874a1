#include "stream/keys/key_map.hpp"

#include <utility>

#include "support/interner.hpp"

namespace spectre {
namespace {

uint32_t hash_of_name(std::string_view name) { return static_cast<uint32_t>(Hasher()(name)); }

}  // namespace

// Its own, or else the empty one where it belongs.
size_t KeyMap::entry_of(std::string_view name, uint32_t hash) const {
  for (size_t at = hash;; ++at) {
    const Entry entry = index_[at &= index_.size() - 1];
    if (entry.place == Entry::kEmpty || (entry.hash == hash && key_at(entry.place).name == name))
      return at;
  }
}

bool KeyMap::contains(std::string_view name) const {
  return index_[entry_of(name, hash_of_name(name))].place != Entry::kEmpty;
}

std::pair<Key&, bool> KeyMap::find_or_add(std::string_view name) {
  const uint32_t hash = hash_of_name(name);
  Entry& entry = index_[entry_of(name, hash)];
  if (entry.place != Entry::kEmpty) return {key_at(entry.place), false};
  entry = {hash, occupy()};
  Key& key = key_at(entry.place);
  key.name = name;
  if (2 * ++size_ > index_.size()) rebuild_index();
  return {key, true};
}

uint32_t KeyMap::occupy() {
  if (pages_with_room_.empty()) {
    pages_.emplace_back();
    pages_with_room_.push(std::ssize(pages_) - 1);
  }
  const Word number = pages_with_room_.top();
  if (!pages_[number]) pages_[number] = std::make_unique_for_overwrite<Page>();
  Page& page = *pages_[number];
  const int at = std::countr_one(page.used);
  page.keys[at].emplace();
  if ((page.used |= bit_of(at)) == kAll) pages_with_room_.pop();
  return static_cast<uint32_t>(first_row(number) + at);
}

// The entries behind the gap move up, unless that would put one before its home.
void KeyMap::erase(const Key& key) {
  const size_t mask = index_.size() - 1;
  size_t gap = entry_of(key.name, hash_of_name(key.name));
  const uint32_t place = index_[gap].place;
  for (size_t at = (gap + 1) & mask; index_[at].place != Entry::kEmpty; at = (at + 1) & mask) {
    if (((at - index_[at].hash) & mask) < ((at - gap) & mask)) continue;
    index_[std::exchange(gap, at)] = index_[at];
  }
  index_[gap] = {};
  --size_;
  std::unique_ptr<Page>& page = pages_[word_of(place)];
  if (page->used == kAll) pages_with_room_.push(word_of(place));
  page->keys[place % kLanes].reset();
  if ((page->used &= ~bit_of(place)) == 0 && word_of(place) > 0) page.reset();
}

void KeyMap::rebuild_index() {
  const size_t entries = std::bit_ceil(2 * size_ + 2);
  for (const Entry entry : std::exchange(index_, std::vector<Entry>(entries))) {
    if (entry.place == Entry::kEmpty) continue;
    size_t at = entry.hash & (entries - 1);
    while (index_[at].place != Entry::kEmpty) at = (at + 1) & (entries - 1);
    index_[at] = entry;
  }
}

}  // namespace spectre

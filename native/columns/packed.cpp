#include "columns/packed.hpp"

#include "support/bytes.hpp"
#include "support/errors.hpp"
#include "support/interner.hpp"

namespace spectre {
namespace {

constexpr uint8_t kNullTag = 0xFF;  // Any other is a Kind.

uint32_t checked_size(size_t size) {
  if (size > std::numeric_limits<uint32_t>::max()) {
    throw DataError("a text, a list or a set is larger than 4 GiB, which is the limit", kNoRow);
  }
  return static_cast<uint32_t>(size);
}

// Reads the column of one node from its start to its end.
class NodePacker {
 public:
  NodePacker(const ValueShape& shape, std::span<const Column>& columns)
      : shape_(shape), column_(columns.front()) {
    columns = columns.subspan(1);
    for (const ValueShape& part : shape.parts) parts_.emplace_back(part, columns);
  }

  void pack_next(ByteWriter& out) {
    const int lane = static_cast<int>(row_ % kLanes);
    if (lane == 0) block_ = column_.read(row_, kLanes, scratch_.get());
    ++row_;
    if (block_.nulls >> lane & 1) return out.put(kNullTag);
    const auto tag = static_cast<uint8_t>(shape_.kind);
    if (shape_.is_struct) {
      out.put(tag, static_cast<uint32_t>(parts_.size()));
      for (NodePacker& field : parts_) field.pack_next(out);
    } else if (shape_.kind == Kind::List) {
      const uint32_t count = checked_size(in_lane<int64_t>(lane));
      out.put(tag, count);
      for (uint32_t item = 0; item < count; ++item) parts_[0].pack_next(out);
    } else if (shape_.kind == Kind::Text) {
      const auto text = in_lane<std::string_view>(lane);
      out.put_text(tag, {text.data(), checked_size(text.size())});
    } else if (shape_.kind == Kind::Wide) {
      out.put(tag, in_lane<Wide>(lane));
    } else if (shape_.kind == Kind::Bool) {
      out.put(tag, static_cast<bool>(block_.bits >> lane & 1));
    } else if (shape_.kind == Kind::Int) {
      out.put(tag, in_lane<int64_t>(lane));
    } else {
      out.put(tag, in_lane<double>(lane));
    }
  }

 private:
  template <class T>
  T in_lane(int lane) const {
    return static_cast<const T*>(block_.values)[lane];
  }

  const ValueShape& shape_;
  const Column& column_;
  std::vector<NodePacker> parts_;
  Row row_ = 0;
  Block block_;
  std::unique_ptr<Scratch> scratch_ = std::make_unique<Scratch>();
};

Value unpack_next(const char*& at, Arena& arena) {
  const uint8_t tag = take_bytes<uint8_t>(at);
  if (tag == kNullTag) return {};
  switch (static_cast<Kind>(tag)) {
    case Kind::Bool:
      return Value(take_bytes<bool>(at));
    case Kind::Int:
      return Value(take_bytes<int64_t>(at));
    case Kind::Float:
      return Value(take_bytes<double>(at));
    case Kind::Wide:
      return Value(take_bytes<Wide>(at));
    case Kind::Text:
      return Value(take_text(at));
    case Kind::List:
      break;
  }
  const std::span<Value> items = arena.allocate<Value>(take_bytes<uint32_t>(at));
  for (Value& item : items) new (&item) Value(unpack_next(at, arena));
  return Value(List{items.data(), items.size()});
}

std::string_view bytes_of_member(const Value& value) {
  if (value.kind == Kind::Text) return value.text;
  return {reinterpret_cast<const char*>(&value.integer), sizeof value.integer};
}

// A set is the number of its slots, the slots, and the members. A slot is where a member is, or 0.
size_t slot_of_member(std::string_view set, std::string_view member) {
  const uint32_t slots = peek_bytes<uint32_t>(set.data());
  for (size_t number = Hasher()(member);; ++number) {
    const size_t slot = sizeof slots * (1 + (number & (slots - 1)));
    const char* found = set.data() + peek_bytes<uint32_t>(&set[slot]);
    if (found == set.data() || take_text(found) == member) return slot;
  }
}

}  // namespace

PackedColumn pack_nested(const ValueShape& shape, std::span<const Column> columns) {
  const int64_t rows = columns.front().size();
  NodePacker root(shape, columns);
  return pack_rows(rows, [&](Row, ByteWriter& out) { root.pack_next(out); });
}

Value unpack_nested(std::string_view bytes, Arena& arena) {
  const char* at = bytes.data();
  return unpack_next(at, arena);
}

std::string pack_set(const Column& members) {
  const uint32_t slots = checked_size(std::bit_ceil<size_t>(2 * members.size() + 1));
  std::string set;
  put_bytes(set, slots);
  set.append(size_t{slots} * sizeof slots, '\0');
  for (Row row = 0; row < members.size(); ++row) {
    const Value value = members.at(row);
    if (value.null()) continue;
    const std::string_view member = bytes_of_member(value);
    const uint32_t place = checked_size(set.size());
    std::memcpy(&set[slot_of_member(set, member)], &place, sizeof place);
    put_bytes(set, checked_size(member.size()));
    set.append(member);
  }
  return set;
}

bool is_in_set(std::string_view set, const Value& value) {
  return peek_bytes<uint32_t>(&set[slot_of_member(set, bytes_of_member(value))]) != 0;
}

}  // namespace spectre

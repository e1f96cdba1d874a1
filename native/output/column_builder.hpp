// Collects values into the buffers of an Arrow array. Texts and lists get 64-bit offsets.
#pragma once

#include <memory>
#include <vector>

#include "expr/evaluator.hpp"

namespace spectre {

struct ColumnBuilder {
  explicit ColumnBuilder(const ValueShape& shape) : kind(shape.kind) {
    if (shape.is_struct) {
      for (const ValueShape& field : shape.parts) fields.emplace_back(field);
    } else if (kind == Kind::List) {
      items = std::make_unique<ColumnBuilder>(shape.parts[0]);
    }
  }

  // The first `count` lanes, of which those outside `active` become NULL.
  void append(const Register& source, int count, Mask active) {
    const Mask lanes = first_lanes(count);
    if ((kind == Kind::Int || kind == Kind::Float) && size % kLanes == 0) {
      values.insert(values.end(), source.as<uint8_t>(), source.as<uint8_t>() + count * 8);
      validity.push_back(source.present() & active & lanes);
      null_count += count - std::popcount(validity.back());
      size += count;
      return;
    }
    for_each_lane(lanes,
                  [&](int lane) { append(active >> lane & 1 ? source.load(lane) : Value()); });
  }

  void append(const Value& value) {
    if (size % kLanes == 0) validity.push_back(0);
    validity.back() |= value.present() ? bit_of(size) : 0;
    null_count += !value.present();
    if (kind == Kind::Bool) {
      if (size % 8 == 0) values.push_back(0);
      values.back() |= (value.present() && value.boolean) << size % 8;
    } else if (kind == Kind::Text) {
      if (value.present()) values.insert(values.end(), value.text.begin(), value.text.end());
      offsets.push_back(std::ssize(values));
    } else if (!fields.empty()) {
      for (size_t i = 0; i < fields.size(); ++i)
        fields[i].append(value.present() ? value.list.data[i] : Value());
    } else if (kind == Kind::List) {
      for (size_t i = 0; value.present() && i < value.list.size; ++i)
        items->append(value.list.data[i]);
      offsets.push_back(items->size);
    } else {
      const auto* bytes = reinterpret_cast<const uint8_t*>(&value.wide);
      values.insert(values.end(), bytes, bytes + width_of(kind));
    }
    ++size;
  }

  Kind kind;
  int64_t size = 0;
  int64_t null_count = 0;
  std::vector<Mask> validity;
  std::vector<uint8_t> values;
  std::vector<int64_t> offsets = {0};
  std::unique_ptr<ColumnBuilder> items;
  std::vector<ColumnBuilder> fields;
};

}  // namespace spectre

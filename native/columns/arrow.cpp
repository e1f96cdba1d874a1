#include "columns/arrow.hpp"

#include <utility>

#include <algorithm>
#include <stdexcept>
#include <string>

namespace spectre {
namespace {

Layout layout_of(std::string_view format) {
  static constexpr std::pair<std::string_view, Layout> kByPrefix[] = {
      {"n", Layout::Null},        {"b", Layout::Bits},      {"c", Layout::Int8},
      {"C", Layout::UInt8},       {"s", Layout::Int16},     {"S", Layout::UInt16},
      {"i", Layout::Int32},       {"I", Layout::UInt32},    {"l", Layout::Int64},
      {"L", Layout::UInt64},      {"f", Layout::Float32},   {"g", Layout::Float64},
      {"d:", Layout::Int128},     {"u", Layout::Offsets32}, {"z", Layout::Offsets32},
      {"U", Layout::Offsets64},   {"Z", Layout::Offsets64}, {"v", Layout::Views},
      {"w:", Layout::FixedWidth}, {"tdD", Layout::Int32},   {"tts", Layout::Int32},
      {"ttm", Layout::Int32},     {"td", Layout::Int64},    {"tt", Layout::Int64},
      {"ts", Layout::Int64},      {"tD", Layout::Int64},
  };
  const bool other_decimal = std::ranges::count(format, ',') == 2 && !format.ends_with(",128");
  for (const auto& [prefix, layout] : kByPrefix) {
    if (format.starts_with(prefix) && !(layout == Layout::Int128 && other_decimal)) return layout;
  }
  throw std::invalid_argument("the core cannot read Arrow format " + std::string(format));
}

}  // namespace

Chunk view_of(const ArrowSchema& schema, const ArrowArray& array) {
  Chunk chunk{.layout = layout_of(schema.format), .size = array.length, .offset = array.offset};
  if (chunk.layout == Layout::Null) return chunk;
  if (array.null_count != 0) chunk.validity = static_cast<const uint8_t*>(array.buffers[0]);
  chunk.values = array.buffers[1];
  chunk.text_buffers = array.buffers + 2;
  if (chunk.layout == Layout::FixedWidth) chunk.width = std::stoll(schema.format + 2);
  return chunk;
}

void require_success(int status, ArrowArrayStream& stream) {
  if (status == 0) return;
  const char* reason = stream.get_last_error(&stream);
  throw std::runtime_error(reason ? reason : "an Arrow stream failed");
}

Column import_column(const ArrowSchema& schema, std::span<ArrowArray* const> chunks) {
  const Kind kind = kind_of(layout_of((schema.dictionary ? *schema.dictionary : schema).format));
  if (schema.dictionary && kind != Kind::Text) {
    throw std::invalid_argument("the core reads dictionaries of strings only");
  }
  Column column(kind);
  for (ArrowArray* chunk : chunks) {
    const auto array = std::make_shared<Released<ArrowArray>>();
    static_cast<ArrowArray&>(*array) = std::exchange(*chunk, {});
    if (array->length == 0) continue;
    if (schema.dictionary) {
      column.append(view_of(schema, *array), view_of(*schema.dictionary, *array->dictionary),
                    array);
    } else {
      column.append(view_of(schema, *array), array);
    }
  }
  return column;
}

}  // namespace spectre

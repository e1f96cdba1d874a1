#include <yyjson.h>

#include <vector>

#include "expr/functions/json/tape.hpp"

namespace spectre::functions::json {
namespace {

constexpr yyjson_read_flag kReadFlags = YYJSON_READ_NUMBER_AS_RAW;
constexpr size_t kMostPooledBytes = 1 << 16;

// False if it is too deep.
bool copy_value(yyjson_val* value, TapeWriter& out, int depth) {
  if (yyjson_is_ctn(value)) {
    if (depth == kDeepest) return false;
    const bool is_object = yyjson_is_obj(value);
    const size_t opened = out.open(is_object ? Type::Object : Type::Array);
    size_t index, count;
    yyjson_val *key, *part;
    yyjson_obj_foreach(value, index, count, key, part) {
      out.add(Type::String, {yyjson_get_str(key), yyjson_get_len(key)});
      if (!copy_value(part, out, depth + 1)) return false;
    }
    yyjson_arr_foreach(value, index, count, part) {
      if (!copy_value(part, out, depth + 1)) return false;
    }
    out.close(opened);
  } else if (yyjson_is_str(value)) {
    out.add(Type::String, {yyjson_get_str(value), yyjson_get_len(value)});
  } else if (yyjson_is_raw(value)) {
    out.add_number({yyjson_get_raw(value), yyjson_get_len(value)});
  } else if (yyjson_is_bool(value)) {
    out.add(Type::Boolean, yyjson_get_bool(value) ? "true" : "false");
  } else {
    out.add(Type::Null);
  }
  return true;
}

// Gives the reason if it is past a limit.
const char* append_tape(std::string_view text, ByteWriter& tape) {
  if (text.size() > kMostBytes) return kTooLong;
  // Small texts reuse their thread's memory.
  thread_local std::vector<char> pool;
  const bool is_small = text.size() <= kMostPooledBytes;
  yyjson_alc allocator;
  if (is_small) {
    pool.resize(std::max(pool.size(), yyjson_read_max_memory_usage(text.size(), kReadFlags)));
    yyjson_alc_pool_init(&allocator, pool.data(), pool.size());
  }
  const std::unique_ptr<yyjson_doc, decltype(&yyjson_doc_free)> document(
      yyjson_read_opts(const_cast<char*>(text.data()), text.size(), kReadFlags,
                       is_small ? &allocator : nullptr, nullptr),
      yyjson_doc_free);
  TapeWriter out(tape);
  if (document) return copy_value(yyjson_doc_get_root(document.get()), out, 0) ? nullptr : kTooDeep;
  out.add(Type::Invalid);
  return nullptr;
}

}  // namespace

Value parse_text(Args args, Arena& arena) {
  thread_local ByteWriter kept;
  ByteWriter own;
  ByteWriter& tape = args[0].text.size() <= kMostPooledBytes ? kept : own;
  tape.clear();
  const char* fault = append_tape(args[0].text, tape);
  return fault ? Value::failure(fault) : Value(arena.copy(tape.bytes()));
}

std::optional<PackedColumn> parse_column(const Column& texts) {
  bool has_failed = false;
  PackedColumn tapes = pack_rows(texts.size(), [&](Row row, ByteWriter& out) {
    const Value text = texts.at(row);
    has_failed = has_failed || (text.present() && append_tape(text.text, out));
  });
  return has_failed ? std::nullopt : std::optional(std::move(tapes));
}

}  // namespace spectre::functions::json

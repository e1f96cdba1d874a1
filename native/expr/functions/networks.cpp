// IP addresses, as 16 bytes. One of version 4 is mapped into version 6, as ::ffff:a.b.c.d.
#include <arpa/inet.h>

#include <array>

#include "expr/functions/reader.hpp"

namespace spectre::functions {
namespace {

constexpr size_t kAddressBytes = 16;
constexpr std::string_view kVersion4("\0\0\0\0\0\0\0\0\0\0\xff\xff", 12);

std::optional<std::string> address_in(std::string_view text) {
  const std::string terminated(text);
  std::string bytes = std::string(kVersion4).append(4, '\0');
  const bool is_read = text.find(':') == text.npos
                           ? inet_pton(AF_INET, terminated.c_str(), &bytes[kVersion4.size()]) == 1
                           : inet_pton(AF_INET6, terminated.c_str(), bytes.data()) == 1;
  return is_read && text.find('\0') == text.npos ? std::optional(bytes) : std::nullopt;
}

Value parse_address(Args args, Arena& arena) {
  const std::optional<std::string> bytes = address_in(Reader(args[0].text).rest());
  return bytes ? Value(arena.copy(*bytes)) : unreadable(args[0].text, "an IP address", arena);
}

Value format_address(Args args, Arena& arena) {
  const std::string_view bytes = args[0].text;
  char text[INET6_ADDRSTRLEN];
  const bool is_version_4 = bytes.starts_with(kVersion4);
  inet_ntop(is_version_4 ? AF_INET : AF_INET6, &bytes[is_version_4 ? kVersion4.size() : 0], text,
            sizeof text);
  return Value(arena.copy(text));
}

// A network such as 10.0.0.0/8, or one address: its first address, and its last.
Value parse_network(Args args, Arena& arena) {
  const std::string_view text = Reader(args[0].text).rest();
  const size_t slash = text.find('/');
  const std::optional<std::string> first = address_in(text.substr(0, slash));
  const int64_t most = text.find(':') == text.npos ? 32 : 128;
  Reader rest(slash == text.npos ? "" : text.substr(slash + 1));
  const std::optional<int64_t> prefix = slash == text.npos ? most : rest.take_number(1, 3);
  bool is_sound = first && prefix && *prefix <= most && rest.done();
  std::string last = first.value_or("");
  for (int64_t bit = 0; is_sound && bit < most - *prefix; ++bit) {
    char& byte = last[kAddressBytes - 1 - bit / 8];
    is_sound = (byte >> bit % 8 & 1) == 0;
    byte = static_cast<char>(byte | 1 << bit % 8);
  }
  return is_sound ? Value(arena.copy(*first + last)) : unreadable(text, "a network", arena);
}

// (address, the first and last addresses of networks that are in order and apart)
Value is_in_networks(Args args, Arena&) {
  const auto bound = [&](size_t at) {
    return args[1].text.substr(at * kAddressBytes, kAddressBytes);
  };
  size_t low = 0, high = args[1].text.size() / (2 * kAddressBytes);
  while (low < high) {
    const size_t middle = (low + high) / 2;
    if (args[0].text < bound(2 * middle)) {
      high = middle;
    } else if (args[0].text > bound(2 * middle + 1)) {
      low = middle + 1;
    } else {  // ::/0 holds no address of version 4.
      return Value(args[0].text.starts_with(kVersion4) <= bound(2 * middle).starts_with(kVersion4));
    }
  }
  return Value(false);
}

constexpr ScalarFunction kNetworkFunctions[] = {
    {"parse_address", parse_address},
    {"format_address", format_address},
    {"parse_network", parse_network},
    {"is_in_networks", is_in_networks},
};

}  // namespace

Family network_functions() { return kNetworkFunctions; }

}  // namespace spectre::functions

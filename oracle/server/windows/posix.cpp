#include "common/channel.h"

#include <direct.h>
#include <fmt/format.h>

#include <cstring>
#include <filesystem>
#include <random>

char* mkdtemp(char* pattern) {
  constexpr size_t placeholderLength = 6;
  while (true) {
    fmt::format_to(pattern + std::strlen(pattern) - placeholderLength, "{:06x}", std::random_device{}() % (1U << 24));
    if (_wmkdir(std::filesystem::path(pattern).c_str()) == 0) return pattern;
    if (errno != EEXIST) return nullptr;
  }
}

const char* strsignal(int signalNumber) {
  switch (signalNumber) {
  case SIGILL: return "Illegal instruction";
  case SIGTRAP: return "Trace/breakpoint trap";
  case SIGBUS: return "Bus error";
  case SIGFPE: return "Floating point exception";
  default: return "Unknown signal";
  }
}

bool clreduce::sendAll(int socket, std::string_view bytes) { return writeAll(socket, bytes); }

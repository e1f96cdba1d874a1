// Which cores this process may use, and exclusive claims on them.
#pragma once

#include <pthread.h>

#include <string>
#include <vector>

namespace spectre {

// The calling thread's affinity mask. Empty where the system has none.
std::vector<int> allowed_cores();

// The allowed cores, capped by the CPU quota of this process's control groups. `root` is put in
// front of the paths in /proc and /sys.
int usable_cores(const std::string& root = "");

// Restricts `thread` to `cores`. A refusal is ignored: it costs speed only.
void run_on(pthread_t thread, const std::vector<int>& cores);

// Cores that no other holder has, in this process or any other on the host.
//
// A claim is an advisory lock on the core's directory in sysfs, so it needs no file of ours and
// ends with the process. Where locks are not to be had, nothing is claimed.
class CoreClaims {
 public:
  CoreClaims(const std::vector<int>& candidates, size_t wanted);
  ~CoreClaims();
  CoreClaims(const CoreClaims&) = delete;
  CoreClaims& operator=(const CoreClaims&) = delete;

  const std::vector<int>& cores() const { return cores_; }

 private:
  std::vector<int> cores_;
  std::vector<int> locks_;
};

}  // namespace spectre

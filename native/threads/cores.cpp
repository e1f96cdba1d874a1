#include "threads/cores.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <thread>

namespace spectre {
namespace {

using namespace std::string_literals;

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

// In cores. Version 2 writes "max" for no quota and version 1 writes -1.
double quota_in(const std::string& directory) {
  double quota = 0, period = 0;
  if (!(std::ifstream(directory + "/cpu.max") >> quota >> period)) {
    std::ifstream(directory + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(directory + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : kUnlimited;
}

// A group is bound by every ancestor, and a container sees its own group as the top one.
double tightest_quota(const std::string& mount, std::string group) {
  double quota = quota_in(mount);
  for (; group.size() > 1 && group.front() == '/'; group.erase(group.rfind('/'))) {
    quota = std::min(quota, quota_in(mount + group));
  }
  return quota;
}

double cpu_quota(const std::string& root) {
  double quota = kUnlimited;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    if (controllers.empty()) {
      quota = std::min(quota, tightest_quota(root + "/sys/fs/cgroup", group));
    } else if (("," + controllers + ",").find(",cpu,") != std::string::npos) {
      // It is mounted under the names of all its controllers. The link `cpu` is only a custom.
      for (const std::string& mount : {controllers, "cpu"s, "cpu,cpuacct"s, "cpuacct,cpu"s}) {
        quota = std::min(quota, tightest_quota(root + "/sys/fs/cgroup/" + mount, group));
      }
    }
  }
  return quota;
}

}  // namespace

#ifdef __linux__

std::vector<int> allowed_cores() {
  cpu_set_t mask;
  std::vector<int> cores;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) return cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) cores.push_back(core);
  }
  // The current core comes first, so that the thread which claims it need not move.
  const auto current = std::ranges::find(cores, sched_getcpu());
  std::rotate(cores.begin(), current, cores.end());
  return cores;
}

void run_on(pthread_t thread, const std::vector<int>& cores) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int core : cores) CPU_SET(core, &mask);
  if (!cores.empty()) pthread_setaffinity_np(thread, sizeof mask, &mask);
}

#else

std::vector<int> allowed_cores() { return {}; }
void run_on(pthread_t, const std::vector<int>&) {}

#endif

int usable_cores(const std::string& root) {
  const size_t allowed = allowed_cores().size();
  const double cores = allowed > 0 ? allowed : std::thread::hardware_concurrency();
  return std::max(1, static_cast<int>(std::min(cores, std::ceil(cpu_quota(root)))));
}

CoreClaims::CoreClaims(const std::vector<int>& candidates, size_t wanted) {
  for (const int core : candidates) {
    if (cores_.size() == wanted) break;
    const std::string directory = "/sys/devices/system/cpu/cpu" + std::to_string(core);
    const int lock = open(directory.c_str(), O_RDONLY | O_CLOEXEC);
    if (lock < 0) continue;
    if (flock(lock, LOCK_EX | LOCK_NB) == 0) {
      cores_.push_back(core);
      locks_.push_back(lock);
    } else {
      close(lock);
    }
  }
}

CoreClaims::~CoreClaims() {
  for (const int lock : locks_) {
    flock(lock, LOCK_UN);  // A forked child's copy of the descriptor would keep the lock.
    close(lock);
  }
}

}  // namespace spectre

#include "oracle/server/linux/sandbox.h"

#include "common/descriptor.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/landlock.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <cstdlib>

namespace clreduce {
namespace {

// Debian 12's linux/landlock.h predates these definitions.
constexpr uint64_t landlockTruncate = 1U << 14; // Landlock ABI 3
constexpr uint64_t landlockAnyTcp = 0b11;       // Landlock ABI 4
struct LandlockRuleset {
  uint64_t files = 0, network = 0;
};

long getLandlockVersion() { return syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION); }

bool allowAccessBeneath(const Descriptor& ruleset, const fs::path& directory, uint64_t access) {
  const Descriptor handle(open(directory.c_str(), O_PATH | O_CLOEXEC));
  const landlock_path_beneath_attr rule{.allowed_access = access, .parent_fd = handle.get()};
  return syscall(SYS_landlock_add_rule, ruleset.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

bool restrictWithLandlock(const fs::path& directory) {
  const long version = getLandlockVersion();
  if (version < 1) return false;
  const uint64_t writeAccess = LANDLOCK_ACCESS_FS_WRITE_FILE | (version >= 3 ? landlockTruncate : 0);
  const uint64_t createAndRemoveAccess = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - LANDLOCK_ACCESS_FS_REMOVE_DIR;
  const LandlockRuleset handledAccess{.files = writeAccess | createAndRemoveAccess |
                                               (version >= 2 ? LANDLOCK_ACCESS_FS_REFER : 0),
                                      .network = version >= 4 ? landlockAnyTcp : 0};
  const Descriptor ruleset(
      static_cast<int>(syscall(SYS_landlock_create_ruleset, &handledAccess, sizeof handledAccess, 0)));
  std::error_code ignoredError;
  for (const auto& entry : fs::directory_iterator("/dev", ignoredError)) {
    const std::string name = entry.path().filename();
    const bool containsRegularFiles = name == "shm" || name == "mqueue" || name == "hugepages";
    if (!containsRegularFiles && !entry.is_symlink() && !entry.is_block_file())
      allowAccessBeneath(ruleset, entry, writeAccess);
  }
  return allowAccessBeneath(ruleset, directory, handledAccess.files) && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_landlock_restrict_self, ruleset.get(), 0) == 0;
}

bool enterNamespace(int namespaceFlag) {
  if (unshare(namespaceFlag) == 0) return true;
  const std::string userMapping = fmt::format("{0} {0} 1", getuid());
  const std::string groupMapping = fmt::format("{0} {0} 1", getgid());
  if (unshare(CLONE_NEWUSER | namespaceFlag) != 0) return false;
  const auto writeProcFile = [](const char* path, std::string_view text) {
    writeAll(Descriptor(open(path, O_WRONLY | O_CLOEXEC)).get(), text);
  };
  writeProcFile("/proc/self/setgroups", "deny");
  writeProcFile("/proc/self/uid_map", userMapping);
  writeProcFile("/proc/self/gid_map", groupMapping);
  return true;
}

/// Remounts everything except `directory` read-only, and returns true on success. Device nodes remain writable.
bool restrictWithMounts(const fs::path& directory) {
  mount_attr readOnly{.attr_set = MOUNT_ATTR_RDONLY, .attr_clr = 0, .propagation = MS_PRIVATE, .userns_fd = 0};
  mount_attr writable{.attr_set = 0, .attr_clr = MOUNT_ATTR_RDONLY, .propagation = 0, .userns_fd = 0};
  return enterNamespace(CLONE_NEWNS) && mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
         mount(directory.c_str(), directory.c_str(), nullptr, MS_BIND, nullptr) == 0 &&
         syscall(SYS_mount_setattr, AT_FDCWD, "/", AT_RECURSIVE, &readOnly, sizeof readOnly) == 0 &&
         syscall(SYS_mount_setattr, AT_FDCWD, directory.c_str(), 0, &writable, sizeof writable) == 0;
}

void setEnvironmentVariable(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

} // namespace

std::vector<std::string> enterSandbox(const fs::path& temporaryDirectory) {
  std::vector<std::string> unenforcedRestrictions;
  const bool hasNetworkNamespace = enterNamespace(CLONE_NEWNET);
  const bool usesLandlock = restrictWithLandlock(temporaryDirectory);
  if (!usesLandlock && !restrictWithMounts(temporaryDirectory))
    unenforcedRestrictions.emplace_back("write outside its temporary directory");
  if (!hasNetworkNamespace)
    unenforcedRestrictions.emplace_back(usesLandlock && getLandlockVersion() >= 4 ? "send UDP packets"
                                                                                  : "use the network");
  return unenforcedRestrictions;
}

void restrictWritesToDirectory(const fs::path& directory) { restrictWithLandlock(directory); }

void setResourceLimits() {
  const rlimit zeroLimit{0, 0};
  setrlimit(RLIMIT_CORE, &zeroLimit);
  rlimit addressSpaceLimit{};
  getrlimit(RLIMIT_AS, &addressSpaceLimit);
  addressSpaceLimit.rlim_cur = addressSpaceLimit.rlim_max;
  setrlimit(RLIMIT_AS, &addressSpaceLimit);
}

void configureDriverEnvironment(const DeviceTarget& device, const fs::path& temporaryDirectory) {
  // ocl-icd and the Khronos loader both accept a directory of .icd files. The Khronos loader also loads the libraries
  // in OCL_ICD_FILENAMES.
  writeFile(temporaryDirectory / "vendors/driver.icd", device.driver + "\n");
  setEnvironmentVariable("OCL_ICD_VENDORS", temporaryDirectory / "vendors/");
  unsetenv("OCL_ICD_FILENAMES");
  // A driver that is installed under its own prefix may need the linker in that prefix's bin directory.
  if (const char* path = std::getenv("PATH"); path != nullptr && device.driver.starts_with('/'))
    setEnvironmentVariable(
        "PATH", fmt::format("{}:{}", path, (fs::path(device.driver).parent_path().parent_path() / "bin").string()));
  // The fork server's driver reads these variables once, but each worker has a different working directory.
  redirectTemporaryFiles("/proc/self/cwd");
}

void redirectTemporaryFiles(const fs::path& directory) {
  for (const auto& [name, value] : getCacheDisablingVariables(directory)) setEnvironmentVariable(name.c_str(), value);
}

} // namespace clreduce

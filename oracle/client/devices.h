#pragma once
// Device discovery, the resolution of `--device` values, and the identity of a compiler. Each driver is queried in a
// separate process, so that one that crashes or hangs does not affect the others.

#include "oracle/drivers.h"
#include "oracle/job.h"

#include <optional>

namespace clreduce {

/// An OpenCL device, and the names by which `--device` selects it.
struct Device {
  Target target;
  DeviceInfo info;
  /// The name `P:D`: the platform index over all drivers, and the device index within that platform.
  std::string indexPair;
  std::string typeName; ///< The device type and the index among the devices of that type, such as `gpu0`.
  std::string alias;    ///< The vendor's alias, such as `pocl`; empty if the vendor is unknown.
};

/// The devices of one machine.
struct DeviceList {
  std::vector<Device> devices;
  std::vector<std::string> notes; ///< One diagnostic for each driver or platform that has no device.
  std::string remoteCommand;      ///< The `--oracle` value; empty for the local machine.

  /// Returns the devices of all installed drivers, and of each driver library whose path is among the `--device` values
  /// `deviceNames`. `baseTarget` specifies the machine, the environment variables and the sandbox setting.
  static DeviceList discoverDevices(const Target& baseTarget, const std::vector<std::string>& deviceNames = {});

  /// Returns the device that the `--device` value `name` selects. An empty `name` selects the first GPU, or the first
  /// device if there is no GPU. Throws if no device matches.
  const Device& findDevice(const std::string& name) const;
  /// Returns one line for each device, followed by the notes.
  std::string formatTable() const;
};

/// Returns the first device of the driver whose alias or path is `name`, on the machine of `remoteCommand`, or
/// `std::nullopt` if there is no such driver. Loads no driver, so the device may not exist.
std::optional<DeviceTarget> findTargetByName(const std::string& name, const std::string& remoteCommand = "");

/// Returns true if the ICD loader on the machine of `remoteCommand` finds the library `driver` by default.
bool isDriverRegistered(const std::string& driver, const std::string& remoteCommand);

/// A target, and the properties that its device has reported.
struct Compiler {
  Target target;
  /// The device's properties. Unset for a command or a script, and if the driver has not responded.
  std::optional<DeviceInfo> device{};

  bool isGpu() const { return device && device->isGpu(); }
  /// Returns the name of the compiler for use in messages.
  std::string getDescription() const;
  /// Returns a digest that changes with the driver, its environment variables, or a file that the command or the script
  /// references.
  std::string computeFingerprint() const;
};

} // namespace clreduce

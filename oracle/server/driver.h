#pragma once
// Runs the stages of a job (build, binary, kernels, reload, run) through the OpenCL API.

#include "oracle/job.h"

#include <CL/opencl.hpp>

namespace clreduce {

/// An OpenCL context on one device of the single driver that the ICD loader exposes.
class Driver {
public:
  /// Loads the driver of `target`. Throws if its platform index or device index is out of range.
  explicit Driver(const DeviceTarget& target);

  /// Returns all devices of the driver of `target`. A platform without devices yields one entry with an empty name.
  static std::vector<DeviceInfo> listDevices(const DeviceTarget& target);

  /// Runs the stages of `job`, and emits an event for each stage and for the result. Prints the log of a failed build.
  void runJob(const Job& job) const;

  const DeviceInfo& getDeviceInfo() const { return deviceInfo_; }

private:
  /// Returns a program object for `source`, which is OpenCL C or a SPIR-V binary.
  cl::Program createProgram(const std::string& source) const;
  void buildProgram(const cl::Program& program, const std::string& options) const;
  /// Returns the linked program of `job`, or its first compiled object if the last stage is `Stage::Compile`.
  cl::Program compileAndLink(const Job& job) const;
  /// If `status` is an error, prints the build log of `program` and throws a cl::Error that names `functionName`.
  void requireSuccess(cl_int status, const char* functionName, const cl::Program& program) const;

  cl::Device device_;
  cl::Context context_;
  DeviceInfo deviceInfo_;
};

} // namespace clreduce

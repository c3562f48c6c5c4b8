// Unit tests of vendor detection, hang signatures and captured kernel arguments. They load no driver.

#include "common/shared_buffers.h"
#include "common/sim.h"
#include "oracle/captured_program.h"
#include "oracle/drivers.h"
#include "oracle/signature/signature.h"
#include "test/support/support.h"

namespace clreduce::test {

TEST_CASE("a vendor is recognized by the file name of its DLL") {
  CHECK(findVendorByLibrary(R"(C:\Windows\System32\DriverStore\nvopencl64.dll)").alias == "nvidia");
  CHECK(findVendorByLibrary(R"(C:\Intel\IGDRCL64.DLL)").catchesOwnCrashes);
  CHECK(findVendorByLibrary("./amdocl64.dll").libraryPrefix == "libamdocl");
  CHECK(findVendorByLibrary("pocl.dll").alias == "pocl");
  CHECK(findVendorByLibrary("/usr/lib/libpocl.so.2").alias == "pocl");
  CHECK(findVendorByLibrary(R"(C:\pocl\OpenCL.dll)").libraryPrefix.empty());
  CHECK(findVendorByLibrary("pocl-wrapper.so").libraryPrefix.empty());
}

TEST_CASE("the signature of a hang on a driver thread includes the frames that its job loop calls") {
  const auto getSignature = [](const std::string& passFrame) {
    ExecutionResult result{.kind = OutcomeKind::Hang};
    for (const std::string& location : std::vector<std::string>{
             passFrame, "libx.so+0x20", "libx.so+0x10", "clreduce-oracle+0x1", "libc.so.6+0x2", "libc.so.6+0x3"})
      result.stack.push_back({location, ""});
    return computeSignature(result, "");
  };
  CHECK(getSignature("libx.so+0x30") == "hang in build: libx.so+0x10 > libx.so+0x20 > libx.so+0x30");
  CHECK(getSignature("libx.so+0x30") != getSignature("libx.so+0x40"));
}

TEST_CASE("arguments share a buffer only if OpenCL C defines their aliasing") {
  const auto createParameter = [](Scalar type) {
    return Parameter{.name = "p", .kind = Parameter::Kind::Buffer, .fields = {{0, 1, type}}};
  };
  Launch launch{
      .kernel = {"k", {createParameter(Scalar::Int), createParameter(Scalar::UInt), createParameter(Scalar::Float)}},
      .arguments = {parseArgument("<size=12 int shared=1:0> 1 2 3"), parseArgument("<size=12 uint shared=1:8> 7 8 9"),
                    parseArgument("<size=4 float shared=1:0> 0.5")}};
  normalizeSharedBuffers(launch);
  CHECK(formatSimArgument(launch.arguments[0]) == "<size=12 int shared=1:0> 1 2 7");
  CHECK(formatSimArgument(launch.arguments[1]) == "<size=12 uint shared=1:8> 7 8 9");
  CHECK(formatSimArgument(launch.arguments[2]) == "<size=4 float> 0.5");
  CHECK(assembleSharedBuffers(launch.arguments).at(1).size() == 20);

  launch.kernel.parameters[1].forbidsAliasing = true;
  normalizeSharedBuffers(launch);
  CHECK(assembleSharedBuffers(launch.arguments).empty());
}

TEST_CASE("a launch captured by release 0.1.0 is parsed with separate buffers") {
  const CapturedProgram program =
      CapturedProgram::parse(R"({"format": 1, "madeFrom": "source", "device": "", "environment": {},
    "units": [{"file": "source.cl", "options": "", "folder": "/", "headers": ""}],
    "call": "clEnqueueNDRangeKernel", "status": 0, "lastKernel": "k",
    "launches": {"k": {"geometry": {"global": [8, 1, 1], "local": [4, 1, 1]}, "problem": "",
                       "arguments": [{"size": 32, "extent": [1, 1, 1], "channelOrder": 0, "channelType": 0}]}}})");
  const CapturedProgram::SavedLaunch& launch = program.launches.at("k");
  CHECK(launch.geometry.global == Range{8, 1, 1});
  CHECK(launch.arguments.at(0).size == 32);
  CHECK(launch.arguments.at(0).sharedBufferId == 0);
  CHECK(!launch.followsEarlierLaunch);
  CHECK(program.wasLaunched);
}

} // namespace clreduce::test

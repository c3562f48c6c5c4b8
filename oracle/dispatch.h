#pragma once
// Macros for programs that define the OpenCL API functions themselves and forward each call.

#include <CL/cl_icd.h>
#include <boost/preprocessor/repetition/enum.hpp>
#include <boost/preprocessor/repetition/enum_params.hpp>

#include <tuple>

namespace clreduce {

/// The return type and the parameter types of a member of the ICD dispatch table.
template <class Function> struct Signature;
template <class ReturnType, class... Parameters> struct Signature<ReturnType (*cl_icd_dispatch::*)(Parameters...)> {
  using Result = ReturnType;
  template <size_t Index> using Parameter = std::tuple_element_t<Index, std::tuple<Parameters...>>;
};

} // namespace clreduce

#define OPENCL_SIGNATURE(name) clreduce::Signature<decltype(&cl_icd_dispatch::name)>
#define OPENCL_PARAMETER(z, index, name) OPENCL_SIGNATURE(name)::Parameter<index> argument##index
/// Defines the OpenCL function `name`, which has `count` parameters, as a call of the function template `forwardCall`.
/// The including file defines that template.
#define DEFINE_OPENCL_FUNCTION(name, count)                                                                            \
  OPENCL_SIGNATURE(name)::Result name(BOOST_PP_ENUM(count, OPENCL_PARAMETER, name)) {                                  \
    return forwardCall<&cl_icd_dispatch::name>(BOOST_PP_ENUM_PARAMS(count, argument));                                 \
  }

# Inserts the --help output of PROGRAM into the man page template, so that the two stay consistent.
foreach(command "" capture recheck)
  execute_process(COMMAND ${PROGRAM} ${command} --help OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE "\nExit status:.*" "" text "${text}")
  string(REPLACE "-" "\\-" help_${command} "${text}")
endforeach()
configure_file(${CMAKE_CURRENT_LIST_DIR}/clreduce.1.in clreduce.1 @ONLY)

# shellcheck shell=bash disable=SC2016,SC2154
# Tests that the documented commands work in sequence, and that the includes follow the layering.

_extract_shell_blocks() { sed -n '/^```sh$/,/^```$/{/^```/!p}' "$1"; }

walkthrough_commands_succeed() {
  cp -r "$examples" examples
  _extract_shell_blocks "$root/docs/walkthrough.md" >steps.sh
  expect_exit_status 0 bash -e steps.sh
  grep -q 'to 15 tokens' log
  [ "$(grep -cE '^(it fails|not yet)$' log)" = 2 ]
  expect_no_match '^  private' log
}

demo_builds_all_installed_targets() {
  read -ra targets < <(sed -n 's|^scripts/build ||p' "$root/scripts/demo")
  ninja -C "$build_directory" -t commands "${targets[@]}" >steps
  for file in 'clreduce ' clreduce-oracle libclreduce-capture.so; do grep -q -- "-o $file" steps; done
  grep -q man_page.cmake steps
  cp -r "$examples" examples
  mkdir build && ln -s "$build_directory/clreduce" build
  expect_exit_status 0 bash -c "$(tail -1 "$root/scripts/demo")"
  expect_exit_status 0 cmake --install "$build_directory" --prefix prefix
}

includes_follow_layering() {
  # Each directory in `directories` may include headers only from itself and from later elements.
  directories=(reducer/{cli,batch,fix,reduce,report,store,interestingness,search,input,scheduler} passes oracle common)
  diff <(cd "$root" && find reducer -mindepth 1 -maxdepth 1 -type d | sort) <(printf '%s\n' "${directories[@]}" | grep ^reducer/ | sort)
  [ "$(find "$root/reducer" -maxdepth 1 -type f -printf '%f')" = CMakeLists.txt ]
  for ((upper = 0; upper < ${#directories[@]}; ++upper)); do
    for lower in "${directories[@]:upper+1}"; do expect_no_match "#include \"${directories[upper]}/" "$root/$lower"; done
  done
  expect_no_match '#include ["<](clang|llvm|passes/frontend/translation_unit\.h)' "$root/reducer/search" "$root/reducer/interestingness"
}

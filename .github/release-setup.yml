# Steps that `dist generate` puts before each build in workflows/release.yml.
#
# This check is not one of dist's `plan-jobs`. If those fail the builds are skipped, and the workflow
# publishes after skipped builds. It does not after failed ones.
- name: Check that the installers will download from this repository
  run: scripts/check-repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
- name: Build the linker that orders the program's code by use
  if: runner.os == 'Linux' && runner.arch == 'X64'
  run: scripts/build-linker >>"$GITHUB_ENV"

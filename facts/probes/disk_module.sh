# shellcheck shell=sh
describe_module "$(uname -r)"

# Copies Eigen's headers into the package, unless they are there already, as they are in a tarball.
set -e
test -d src/eigen/Eigen && exit
if ! pkg-config --atleast-version=3.4 eigen3; then
  echo "To build fenchel from a checkout, install pkg-config and Eigen 3.4 or later." >&2
  exit 1
fi
mkdir -p src/eigen
cp -R "$(pkg-config --cflags-only-I eigen3 | sed 's/^-I//; s/ *$//')/Eigen" src/eigen/

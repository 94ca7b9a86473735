# The R package. .ci/run lists the Debian packages that it needs.
.PHONY: r-package test-r

r-package:
	rm -rf build/r && mkdir -p build/r
	cd build/r && MAKEFLAGS= R CMD build ../../bindings/r

# The check installs the tarball and runs the tests and examples. It is given an empty repository,
# and told to consult no remote one and no remote clock. -O1 makes it quicker.
test-r: export R_PROFILE_USER = $(CURDIR)/build/r/Rprofile
test-r: export R_MAKEVARS_USER = $(CURDIR)/build/r/Makevars
test-r: export _R_CHECK_CRAN_INCOMING_ = false
test-r: export _R_CHECK_CRAN_INCOMING_REMOTE_ = false
test-r: export _R_CHECK_SYSTEM_CLOCK_ = false
test-r: export _R_CHECK_XREFS_REPOSITORIES_ = file://$(CURDIR)/build/r/repository
test-r: export OPENBLAS_NUM_THREADS = 1
test-r: r-package
	mkdir -p build/r/repository/src/contrib && touch build/r/repository/src/contrib/PACKAGES
	echo 'options(repos = c(CRAN = "$(_R_CHECK_XREFS_REPOSITORIES_)"))' > "$$R_PROFILE_USER"
	echo 'CXX20FLAGS = -O1' > "$$R_MAKEVARS_USER"
	cd build/r && MAKEFLAGS= R CMD check --no-manual fenchel_*.tar.gz
	! grep -E 'WARNING|ERROR' build/r/fenchel.Rcheck/00check.log
	grep -h 'passed, ' build/r/fenchel.Rcheck/tests/*.Rout
	cd build/r && sed -n '/^```r$$/,/^```$$/{/^```/!p;}' ../../docs/c-and-r.md | \
	  R_LIBS=fenchel.Rcheck Rscript - >/dev/null

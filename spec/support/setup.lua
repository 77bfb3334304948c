-- Runs once before the specs (see .busted): asks for the devices that they loop over.
local paths = require "spec.support.paths"

assert(os.execute(("MAKEFLAGS= make -s BUILD='%s' spec-support"):format(paths.build)))
local system = require "spec.support.system"

for name, value in pairs {
  POCL_DEVICES = "pthread pthread",
  PERIGEE_GROUP_SIZES = "1,64",
  PERIGEE_CHECKING = "2",
} do
  system.setenv(name, os.getenv(name) or value)
end

-- MPI stays on this host, also where a script starts it without mpirun.
for name, value in pairs {
  OMPI_MCA_btl = "self,vader",
  OMPI_MCA_pml = "ob1",
  OMPI_MCA_plm = "isolated",
  OMPI_MCA_oob_tcp_if_include = "lo",
  PMIX_MCA_ptl_tcp_if_include = "lo",
} do
  system.setenv(name, value)
end

require "spec.support.assertions"

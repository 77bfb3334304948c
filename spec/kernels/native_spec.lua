local devices = require "spec.support.devices"
local perigee = require "perigee"

local SCALE = {
  name = "scale",
  args = { "inout f32[]", "f32" },
  opencl = "__kernel void scale(__global float *x, float by) { x[get_global_id(0)] *= by; }",
  c = [[
    void scale(float *x, float by, int64_t count) {
      #pragma omp parallel for
      for (int64_t i = 0; i < count; i++) x[i] *= by;
    }]],
}

local function with(changes)
  for key, value in pairs(SCALE) do
    if changes[key] == nil then changes[key] = value end
    changes[key] = changes[key] or nil
  end
  return perigee.native(changes)
end

describe("a native kernel", function()
  devices.each(function(device)
    it("runs on arrays and views, also as a task", function()
      local scale, x = perigee.native(SCALE):on(device), perigee.full({ 3, 2 }, 1, "f32")
      scale(x, 2)
      scale:spawn(x[2], 1.5)
      assert.same({ { 2, 2 }, { 3, 3 }, { 2, 2 } }, x:totable())
    end)

    it("takes global and local sizes, and local memory", function()
      local reverse = perigee
        .native {
          name = "reverse",
          args = { "out i32[]", "in i32[]", "local i32[]", "i64" },
          global_size = function(out)
            return { out.shape[2], #out }
          end,
          local_size = { 4, 1 },
          c = [[void reverse(int32_t *out, const int32_t *in, int64_t n) {
          for (int64_t i = 0; i < n; i++) out[i] = in[i ^ 3];
        }]],
          opencl = [[__kernel void reverse(__global int *out, __global const int *in,
                                         __local int *tile, long n) {
          size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
          tile[get_local_id(0)] = in[i];
          barrier(CLK_LOCAL_MEM_FENCE);
          out[i] = tile[3 - get_local_id(0)];
        }]],
        }
        :on(device)
      local out = perigee.zeros({ 2, 4 }, "i32")
      local rows = perigee.array({ { 1, 2, 3, 4 }, { 5, 6, 7, 8 } }, "i32")
      reverse(out, rows, 8)
      assert.same({ { 4, 3, 2, 1 }, { 8, 7, 6, 5 } }, out:totable())
    end)
  end)

  it("finds a device for its one version, unless one is named", function()
    local scale, x = with { c = false }, perigee.full(2, 1, "f32")
    scale(x, 3)
    assert.same({ 3, 3 }, x:totable())
    assert.fails(function()
      scale:on "cpu"(x, 3)
    end, "no c version")
    assert.fails(function()
      with { opencl = false }:on "opencl"(x, 3)
    end, "no opencl version")
  end)

  it("refuses bad options", function()
    assert.fails(function()
      with { c = false, opencl = false }
    end, "a c or an opencl version")
    assert.fails(function()
      with { name = "a b" }
    end, "name must be")
    assert.fails(function()
      with { name = "other" }
    end, "defines no function other")
    assert.fails(function()
      with { args = { "f32[]" } }
    end, "args[1] must be like")
    assert.fails(function()
      with { args = { "scalar f32[]" } }
    end, "args[1] must be like")
    assert.fails(function()
      with { args = { "local f32[]" } }
    end, "needs a length")
    assert.fails(function()
      with { global_size = { 1, 2, 3, 4 } }
    end, "global_size must be")
  end)

  it("refuses bad arguments", function()
    local scale, x = perigee.native(SCALE), perigee.zeros({ 3, 2 }, "f32")
    assert.fails(function()
      scale(perigee.zeros(2), 1)
    end, "must be an array of f32, not f64")
    assert.fails(function()
      scale(x)
    end, "argument 2 must be a number")
    assert.fails(function()
      scale(x:slice({}, 1), 1)
    end, "gaps")
    assert.fails(function()
      with { args = { "inout f32[]", "u8" } }(x, 300)
    end, "argument 2", "300")
    assert.fails(function()
      with { local_size = 4 }(x, 1)
    end, "6 is not a multiple")
    scale:close()
    assert.fails(function()
      scale(x, 1)
    end, "closed")
  end)

  it("shows the compiler's message, also for a parameter of the wrong type", function()
    local x = perigee.zeros(2, "f32")
    assert.fails(function()
      with { c = "void scale(float *x, float by) {\noops; }" }:on "cpu"(x, 1)
    end, "scale:2", "oops")
    assert.fails(function()
      with { c = "void scale(double *x, float by) {}" }:on "cpu"(x, 1)
    end, "incompatible")
  end)
end)

local devices = require "spec.support.devices"
local perigee = require "perigee"

-- The statement becomes line 3 of the file "user".
local function kernel_with(statement)
  local source = "local perigee, list, bytes = ...\nreturn function(a, n, x)\n"
    .. statement
    .. "\nend"
  return perigee.kernel(assert(load(source, "=user"))(perigee, { 1, 2 }, perigee.zeros(4, "u8")))
end

local function refuses(statement, message)
  it(statement, function()
    local ok, found = pcall(kernel_with(statement):on "cpu", perigee.zeros { 4, 4 }, 0, 0.5)
    assert.is_false(ok)
    assert.matches("user:3: ", found, 1, true)
    assert.matches(message, found, 1, true)
  end)
end

describe("the compiler refuses", function()
  refuses("local s = 'text'", "cannot use strings")
  refuses("return n .. n", "cannot use strings")
  refuses("return #'text'", "cannot use strings")
  refuses("return '1' + n", "arithmetic on a string")
  refuses("local t = {}", "cannot use tables")
  refuses("local t = { 1, 2 }; return t[n]", "cannot use tables")
  refuses("return list[1]", "pass a perigee array")
  refuses("local function f(k) return k < 2 and 1 or k * f(k - 1) end; return f(n)", "recursion")
  refuses("local function f(...) return ... end; return f(n)", "varargs")
  refuses("for _ in ipairs(a) do end", "cannot call ipairs")
  refuses("for _ in n do end", "generic for")
  refuses("return math.random()", "cannot call math.random")
  refuses("return missing(n)", "attempt to call nil (missing)")
  refuses("return missing + 1", "arithmetic on nil (missing)")
  refuses("return missing.field", "attempt to index nil (missing)")
  refuses("return a[1] + 1", "arithmetic on an array (a)")
  refuses("return n < true", "attempt to compare a boolean")
  refuses("return a == a", "cannot compare an array with an array")
  refuses("return #n", "length of an integer")
  refuses("total = n", "cannot assign to a global")
  refuses("list = n", "enclosing function")
  refuses("local c <close> = nil", "to-be-closed")
  refuses("local function f() return n end; n = 2; return f()", "n changes after")
  refuses("a[1] = 0", "a needs 2 indices")
  refuses("return a:get(1)", "an index for each dimension")
  refuses("return a:sum()", "but no sum")
  refuses("return a.shape[n]", "indexed by a constant")
  refuses("return a", "returns numbers and booleans, not an array")
  refuses("a[1][1] = x > 0", "attempt to store a boolean")
  refuses("local v = x > 0 and a or 1; return v[1]", "on one path")
  refuses("local v = a[1]; for _ = 1, n do v[1] = 1; v = bytes end", "may swap two arrays")
  refuses("for _ = x > 0 and 1 or x, 3 do n = n * 2 end", "in integers on one path")
  refuses(
    "if x > 0 then goto b end ::a:: n = n + 1 ::b:: if n < 5 then goto a end",
    "middle of a loop"
  )
  refuses("return math.sqrt()", "math.sqrt needs another argument")
  refuses("error(n)", "literal string")
  refuses("for i = 1, 3 do local _ = perigee.scratch(i) end", "must stay the same")
  refuses("local _ = perigee.scratch { 2, n }", "must be positive, not 0")
  refuses("local _ = perigee.scratch {}", "1 to 8 sizes")
  refuses("local _ = perigee.scratch(2, 'f16')", "type of scratch")
  refuses("local _ = perigee.scratch { 1 << 40, 1 << 40 }", "256 KiB of scratch")
  refuses("local s; repeat s = perigee.scratch(2) until x > 0; return s[1]", "cannot outlive")

  it("what is not a Lua function", function()
    assert.fails(function()
      perigee.kernel "source"
    end, "must be a function")
    assert.fails(function()
      perigee.kernel(math.sin)
    end, "written in Lua")
    assert.fails(function()
      kernel_with "".explain()
    end, "with a colon")
  end)

  it("what is past its limits", function()
    local function fails(statement, message, ...)
      assert.matches(message, select(2, pcall(kernel_with(statement), ...)))
    end
    fails("return n" .. (", n"):rep(16), "user:2: .*at most 16 results", nil, 1)
    local doubling = "local function f(v) return math.sin(v) end\n"
      .. ("local g = f; local function f(v) return g(g(v)) end\n"):rep(40)
    fails(doubling .. "return f(x)", "too large", nil, nil, 0.5)
    local reads, arrays = "return 0", {}
    for k = 1, 31 do
      reads, arrays["a" .. k] = reads .. " + #a.a" .. k, perigee.zeros(1)
    end
    fails(reads, "at most 30 arrays", arrays)
  end)
end)

describe("a call fails for", function()
  refuses("return a[n][1]", "index 0 is out of range 1..4 for a in dimension 1")
  refuses("for i = 1, 5 do a[1][i] = 1 end", "index 5 is out of range 1..4 for a in dimension 2")
  refuses("return bytes[x]", "bytes: index is not whole")
  refuses("local s = perigee.scratch(4); for i = 1, 4 do s[(i << 62) + 1] = 1 end", "out of range")
  refuses("for i = 1, 2 do x = bytes[math.min(math.max(i * (n + 1 << 62), 0), 4)] end", "index 0")
  refuses("return 1 // n", "attempt to perform 'n//0'")
  refuses("return 1 % n", "attempt to perform 'n%%0'")
  refuses("return math.fmod(1, n)", "by zero")
  refuses("return x & 1", "no integer representation")
  refuses("return math.floor(x / n)", "must fit an integer")
  refuses("for _ = 1, 2, n do end", "'for' step is zero")
  refuses("bytes[1] = n + 256", "array of u8, and cannot hold 256")
  refuses("bytes[1] = x", "not an integer")
  refuses("local v; if x < 0 then v = 1 end; return v + 1", "arithmetic on nil")
  refuses("assert(x > 1, 'x is too small')", "x is too small")
  refuses("if x < 1 then error 'give up' end", "give up")

  devices.each(function(device)
    it("the first bad index of a parallel loop, and keeps the writes before it", function()
      local gather = perigee
        .kernel(function(out, from, where)
          for i = 1, #out do
            out[i] = from[where[i]] // 1
          end
        end)
        :on(device)
      local n = 100000
      local out, from, where = perigee.full(n, -1), perigee.full(3, 7), perigee.full(n, 2, "i64")
      where[40003], where[40007], where[90000] = 4, -5, math.maxinteger
      assert.fails(function()
        gather(out, from, where)
      end, "index 4 is out of range 1..3 for from")
      assert.same({ 7, -1, 7 }, { out:slice { 1, 40002 }:min(), out[40003], out:max() })
    end)
  end)

  it("a closed array", function()
    local a = perigee.zeros(1)
    local first = perigee.kernel(function()
      return a[1]
    end)
    first()
    a:close()
    assert.fails(function()
      first()
    end, "closed")
  end)
end)

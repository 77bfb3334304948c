local perigee = require "perigee"

describe("printing", function()
  -- Each text is what NumPy's str() gives for the same array.
  for _, case in ipairs {
    { { 1, 2.5, -3 }, "f64", "[ 1.   2.5 -3. ]" },
    { { { 1, 20 }, { -3, 4 } }, "i32", "[[ 1 20]\n [-3  4]]" },
    { { 0.1, 1 / 3 }, "f32", "[0.1        0.33333334]" },
    { { 1e-9, 1.5, 0 }, "f64", "[1.0e-09 1.5e+00 0.0e+00]" },
    { { 0 / 0, -math.huge, 2 }, "f64", "[ nan -inf   2.]" },
    { { { { 1 }, { 2 } }, { { 3 }, { 4 } } }, "u8", "[[[1]\n  [2]]\n\n [[3]\n  [4]]]" },
    { {}, "f64", "[]" },
  } do
    it("shows " .. case[3]:gsub("%s+", " "), function()
      assert.equal(case[3], tostring(perigee.array(case[1], case[2])))
    end)
  end

  it("wraps long rows", function()
    assert.equal(
      "[100 101 102 103 104 105 106 107 108 109 110 111 112 113 114 115 116 117\n 118 119]",
      perigee.linspace(100, 119, 20, "i32"):format()
    )
  end)

  it("shows only the edges of a large array", function()
    local rows = perigee.linspace(1, 4000, 4000, "i32"):reshape { 2, 2000 }
    local expected = "[[   1    2    3 ... 1998 1999 2000]\n [2001 2002 2003 ... 3998 3999 4000]]"
    assert.equal(expected, rows:format())
  end)

  it("leaves values on their device until they are asked for", function()
    local a = perigee.full(2, 3, { dtype = "f32", device = "checking:1" })
    assert.equal("array(2 f32 on checking:1; :format() fetches the values)", tostring(a))
    assert.equal("[3. 3.]", a:format())
    assert.equal("[3. 3.]", tostring(a))
  end)
end)

-- Learns what the engine must know of a pair law from its values along r: where bodies touch, how
-- steep it is there, whether it is finite, whether f32 can hold it, and its tail.
local sampling = {}

---The force and the energy at a distance, for one kind of pair, and a number that poles change.
---@alias perigee.formula.Curve fun(r: number, mode: string): number, number, integer

-- Samples lie at STEP^(k + OFFSET): on no round number, at which a law may have a seam.
local STEP, OFFSET = 2 ^ (1 / 16), 0.318

-- In a Lennard-Jones liquid, neighbours press on each other at this part of the distance of the
-- well, and the force changes by a factor e over this part of that.
local CONTACT, USUAL_FOLD = 0.89, 1 / 22

-- The error of f32 that is accepted, against the size of the law nearby. Rounding of positions adds
-- to it, and the sum must stay under the 5e-5 that "mixed" promises.
local MOST_ERROR = 1.5e-5

local function is_finite(number)
  return number - number == 0
end

---@param low number
---@param high number
---@return number[]
local function distances(low, high)
  local list = {}
  for k = math.ceil(math.log(low, STEP) - OFFSET), math.floor(math.log(high, STEP) - OFFSET) do
    list[#list + 1] = STEP ^ (k + OFFSET)
  end
  return list
end

---The least distance at which repulsion ends: a well, or the edge of a soft sphere.
---@param curve perigee.formula.Curve
---@param low number
---@param high number
---@return number?
local function find_well(curve, low, high)
  local inner = 0
  for _, r in ipairs(distances(low, high)) do
    local force = curve(r, "strict")
    -- An exponential that underflows is no edge.
    if inner > 1e-200 and force <= 0 then return r / math.sqrt(STEP) end
    inner = force
  end
  return curve(high, "f64") < curve(CONTACT * high, "f64") / 50 and inner > 1e-200 and high or nil
end

---@class perigee.formula.Shape
---@field contact number where neighbours are likely to be
---@field resolution number 0 if the law has no scale of its own
---@field is_guess boolean the law has no well, so `contact` comes from the cutoff or the bodies
---@field low number where the range that matters begins
---@field high number

---@param curve perigee.formula.Curve
---@param cutoff? number
---@param spacing number between the bodies, roughly; only for a law with no cutoff
---@return perigee.formula.Shape
function sampling.shape(curve, cutoff, spacing)
  local guess = cutoff and cutoff / 2.5 or spacing
  local well = find_well(curve, guess * (cutoff and 2 ^ -8 or 2 ^ -24), cutoff or guess * 2 ^ 8)
  if not cutoff and well == guess * 2 ^ 8 then well = nil end
  local contact = well and CONTACT * well or guess
  local low, high = (well and 0.7 or 0.25) * contact, cutoff or (64 * contact)
  local shape = { contact = contact, resolution = 0.0, is_guess = not well, low = low, high = high }
  -- A well may lie just outside a core in which the law means nothing.
  while well and shape.low < well / STEP and not is_finite(curve(shape.low, "strict")) do
    shape.low = shape.low * STEP
  end
  if well or cutoff then
    local force, nearby = curve(contact, "strict"), curve(contact * (1 + 1e-6), "strict")
    local fold = math.abs(force / (nearby - force)) * 1e-6
    local is_steep = fold < USUAL_FOLD and math.abs(force) > 0
    shape.resolution = contact * (is_steep and math.max(fold / USUAL_FOLD, 1 / 16) or 1)
  end
  return shape
end

---A distance in the law's range at which it is not finite.
---@param curve perigee.formula.Curve
---@param shape perigee.formula.Shape
---@return number?
function sampling.not_finite(curve, shape)
  for _, r in ipairs(distances(shape.low, shape.high)) do
    local force, energy = curve(r, "strict")
    if not is_finite(force + energy) then return r end
  end
  local force, energy = curve(shape.high, "f64")
  return not is_finite(force + energy) and shape.high or nil
end

---The largest force near contact, times the distance.
---@param curve perigee.formula.Curve
---@param shape perigee.formula.Shape
---@return number
function sampling.strength(curve, shape)
  local largest = 0.0
  for _, r in ipairs(distances(math.max(shape.contact, shape.low), shape.high)) do
    largest = math.max(largest, math.abs(r * curve(r, "f64")))
  end
  return largest
end

---Whether f32 gives the law as f64 does. Where a value passes through zero, or has died away, its
---error counts against larger ones.
---@param curve perigee.formula.Curve
---@param shape perigee.formula.Shape
---@return boolean
function sampling.fits_f32(curve, shape)
  local list, exact = distances(shape.low, shape.high), {}
  local _, _, sides = curve(shape.high * (1 + 1e-5), "f64")
  local floor = 1e-3 * sampling.strength(curve, shape)
  for k, r in ipairs(list) do
    exact[k] = { curve(r, "f64") }
    -- A branch or the cutoff hides this pole, but rounding in f32 would now and then get past them.
    if exact[k][3] ~= sides then return false end
  end
  for k, r in ipairs(list) do
    local force, energy = curve(r, "f32")
    local force_size, energy_size = floor / r, floor
    for near = math.max(k - 3, 1), math.min(k + 3, #list) do
      force_size = math.max(force_size, math.abs(exact[near][1]))
      energy_size = math.max(energy_size, math.abs(exact[near][2]))
    end
    local is_close = math.abs(force - exact[k][1]) <= MOST_ERROR * force_size
      and math.abs(energy - exact[k][2]) <= MOST_ERROR * energy_size
    if not is_close then return false end
  end
  return true
end

-- Gauss-Legendre points and weights on [-1, 1].
local POINTS = { -0.906179845938664, -0.5384693101056831, 0, 0.5384693101056831, 0.906179845938664 }
local WEIGHTS = {
  0.2369268850561891,
  0.4786286704993665,
  128 / 225,
  0.4786286704993665,
  0.2369268850561891,
}

---The integrals from the cutoff on of r^2 times the energy and r^3 times the force, if they exist.
---@param curve perigee.formula.Curve
---@param cutoff number
---@return number? energy
---@return number? virial
function sampling.tail(curve, cutoff)
  local energy, virial, size, last, from = 0.0, 0.0, 0.0, 0.0, cutoff
  while from < cutoff * 2 ^ 60 and (last >= 1e-16 * size or from < 4 * cutoff) do
    local half = from * 0.04
    last = 0.0
    for k, point in ipairs(POINTS) do
      local r = from + half * (1 + point)
      local force, own = curve(r, "f64")
      local weight = half * WEIGHTS[k] * r * r
      energy, virial = energy + weight * own, virial + weight * r * force
      last = last + weight * math.abs(own)
    end
    size, from = size + last, from + 2 * half
  end
  if last <= 1e-8 * size and is_finite(energy + virial) then return energy, virial end
  return nil, nil
end

return sampling

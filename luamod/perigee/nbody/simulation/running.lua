-- Moving a simulation on: whole runs, and the phases of a step.
local class = require "perigee.nbody.simulation.class"
local core = require "perigee.core"
local fail = require("perigee.errors").fail
local options = require "perigee.options"
local progress = require "perigee.nbody.progress"

local Simulation = class.methods

---Something that looks at a simulation at each step that is a multiple of `every`.
---@class perigee.Observer
---@field every integer
---@field observe fun(self: perigee.Observer, sim: perigee.Simulation)
---@field close? fun(self: perigee.Observer)

---@class perigee.RunOptions
---@field steps integer
---@field every? integer steps between callbacks; 1 by default
---@field callback? fun(sim: perigee.Simulation): any returning "stop" ends the run
---@field progress? boolean shows a bar, if standard error is a terminal

local RULES = {
  steps = options.required(options.count),
  every = options.positive_count,
  callback = options.callback,
  progress = options.boolean,
}

---How many steps there are until an observer is due, or else `most`.
---@param observers perigee.Observer[]
---@param step integer
---@param most integer
---@return integer
local function steps_unobserved(observers, step, most)
  for _, observer in ipairs(observers) do
    most = math.min(most, observer.every - step % observer.every)
  end
  return most
end

---@param sim perigee.Simulation
local function notify_observers(sim)
  local inside, engine = class.open(sim)
  for _, observer in ipairs(inside.observers) do
    if engine:step() % observer.every == 0 then observer:observe(sim) end
  end
  inside.owes_observers = false
end

---Takes steps, and returns how many. Ctrl-C stops it after a whole step.
---
---    sim:run(100)
---    sim:run { steps = 1000, every = 100, callback = function() print(sim:measure()) end }
---@param given integer|perigee.RunOptions
---@return integer
function Simulation:run(given)
  local inside, engine = class.open(self)
  if type(given) == "table" then
    given = options.check("sim:run", given, RULES)
  else
    given = { steps = options.value("sim:run", "steps", given, RULES.steps) }
  end
  if not inside.settings.dt then fail "sim:run: there is no dt; give it to nbody.simulation" end
  local steps, done = math.tointeger(given.steps) --[[@as integer]], 0
  if core.task.is_spawning() then
    -- What calls Lua between steps cannot leave this thread.
    if given.callback or given.progress or #inside.observers > 0 then
      return core.task.plainly(self.run, self, given)
    end
    core.hybrid.spawn_steps(engine, steps)
    return steps
  end
  local every = given.callback and math.tointeger(given.every or 1) or math.maxinteger
  local bar <close> = given.progress and progress.start(steps) or nil
  if inside.owes_observers then notify_observers(self) end
  while done < steps do
    local stretch = math.min(steps - done, every - done % every)
    stretch = steps_unobserved(inside.observers, engine:step(), stretch)
    inside.owes_observers = true
    done = done + stretch - engine:run(stretch)
    notify_observers(self)
    if bar then bar:show(done) end
    if done % every == 0 and given.callback(self) == "stop" then break end
  end
  return done
end

core.task.spawnable[Simulation.run] = true

---Submits `sim:run(given)` as a task. Whatever next looks at the simulation waits for it.
---@param given integer|perigee.RunOptions
---@return perigee.Future
function Simulation:spawn(given)
  return core.task.spawn(Simulation.run, self, given)
end

---Finds the forces for the positions as they are.
---@return perigee.Array force sim.force
function Simulation:forces()
  local _, engine = class.open(self)
  engine:forces()
  return self.force
end

local DURATION = options.required(options.number)

---Adds dt times the acceleration to each velocity. Neither sim.step nor sim.time changes.
---@param dt number
function Simulation:kick(dt)
  local _, engine = class.open(self)
  engine:kick(options.value("sim:kick", "dt", dt, DURATION))
end

---Adds dt times the velocity to each position. Neither sim.step nor sim.time changes.
---@param dt number
function Simulation:drift(dt)
  local _, engine = class.open(self)
  engine:drift(options.value("sim:drift", "dt", dt, DURATION))
end

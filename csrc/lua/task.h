// How a binding submits work, so that the same function serves plain calls and spawned ones.
#ifndef PG_LUA_TASK_H
#define PG_LUA_TASK_H

#include "lua/binding.h"
#include "runtime/task.h"

// Pushes the results that a body left in its arguments, and returns how many.
typedef int pg_lua_results(lua_State *L, void *arguments);

// In a plain call, runs the task and returns what `results`, which may be NULL, pushes. While
// spawning, queues it and pushes nothing: the future calls `results`. Raises on failure.
int pg_lua_submit(lua_State *L, const pg_task *task, pg_lua_results *results);

// A bit for each dialect that the task being spawned may be run in. 0 in a plain call.
unsigned pg_lua_wanted_dialects(lua_State *L);

// Whether the task being spawned is to be split, by perigee.taskloop.
bool pg_lua_splitting(lua_State *L);

// spawn(callable, ...) makes the call, but only queues its work, and returns a future.
int pg_lua_spawn(lua_State *L);

#endif

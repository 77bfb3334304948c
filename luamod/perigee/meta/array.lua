---@meta

---Numbers of one type in up to 8 dimensions, row-major and indexed from 1. An array stays where it
---was last used, and reading it from anywhere gives its current values. `a[i]` is an element of a
---vector, and otherwise a view of a row.
---@class perigee.Array
---@field [integer] any
---@field shape integer[]
---@field size integer the number of elements
---@field dtype perigee.Dtype
---@field device? perigee.Device where it was last computed on or sent
---@field seed? integer of an array that perigee.random made
---@operator add(perigee.Array|number): perigee.Array
---@operator sub(perigee.Array|number): perigee.Array
---@operator mul(perigee.Array|number): perigee.Array
---@operator div(perigee.Array|number): perigee.Array
---@operator idiv(perigee.Array|number): perigee.Array
---@operator mod(perigee.Array|number): perigee.Array
---@operator pow(perigee.Array|number): perigee.Array
---@operator unm: perigee.Array
---@operator len: integer
local Array = {}

---The element at these indices, one for each dimension.
---@param ... integer
---@return number
function Array:get(...) end

---Writes one element: `a:set(i, j, value)`.
---@param ... number the indices, then the value
function Array:set(...) end

---A view. Each dimension takes `{first, last}`, `{first, last, step}`, `{}` for all of it, or one
---index, which drops the dimension.
---@param ... integer[]|integer|nil
---@return perigee.Array
function Array:slice(...) end

---A view of the same elements in another shape. One length may be -1, for whatever is left.
---@param shape perigee.Shape
---@return perigee.Array
function Array:reshape(shape) end

---The elements as nested tables.
---@return table
function Array:totable() end

---Sets every element, and returns the array.
---@param value number
---@return perigee.Array
function Array:fill(value) end

---Overwrites the elements with values that broadcast to them, and returns the array.
---@param values perigee.Array|table|number
---@return perigee.Array
function Array:assign(values) end

---A dense copy.
---@return perigee.Array
function Array:copy() end

---A dense copy of another type. Reals are cut towards zero to give integers, and a value outside
---an integer type's range is an error.
---@param dtype perigee.Dtype
---@return perigee.Array
function Array:astype(dtype) end

---A dense copy with the dimensions in reverse order.
---@return perigee.Array
function Array:transpose() end

---Moves the elements to a device ahead of time, and returns the array.
---@param device string|perigee.Device
---@return perigee.Array
function Array:to(device) end

---Lets go of the elements. They are freed once no view has them either.
function Array:close() end

---`a + b`, in `out` if it is given.
---@param b perigee.Array|number
---@param out? perigee.Array
---@return perigee.Array
function Array:add(b, out) end

---`a - b`, in `out` if it is given.
---@param b perigee.Array|number
---@param out? perigee.Array
---@return perigee.Array
function Array:subtract(b, out) end

---`a * b`, in `out` if it is given.
---@param b perigee.Array|number
---@param out? perigee.Array
---@return perigee.Array
function Array:multiply(b, out) end

---`a / b`, in `out` if it is given.
---@param b perigee.Array|number
---@param out? perigee.Array
---@return perigee.Array
function Array:divide(b, out) end

---`a // b`, in `out` if it is given.
---@param b perigee.Array|number
---@param out? perigee.Array
---@return perigee.Array
function Array:floor_divide(b, out) end

---`a % b`, in `out` if it is given.
---@param b perigee.Array|number
---@param out? perigee.Array
---@return perigee.Array
function Array:modulo(b, out) end

---`a ^ b`, in `out` if it is given.
---@param b perigee.Array|number
---@param out? perigee.Array
---@return perigee.Array
function Array:power(b, out) end

---The lesser of each pair of elements, in `out` if it is given.
---@param b perigee.Array|number
---@param out? perigee.Array
---@return perigee.Array
function Array:minimum(b, out) end

---The greater of each pair of elements, in `out` if it is given.
---@param b perigee.Array|number
---@param out? perigee.Array
---@return perigee.Array
function Array:maximum(b, out) end

---The angle of each point (b, a), in `out` if it is given.
---@param b perigee.Array|number
---@param out? perigee.Array
---@return perigee.Array
function Array:atan2(b, out) end

---The negative of each element, in `out` if it is given.
---@param out? perigee.Array
---@return perigee.Array
function Array:negate(out) end

---The absolute value of each element, in `out` if it is given.
---@param out? perigee.Array
---@return perigee.Array
function Array:abs(out) end

---The floor of each element, in `out` if it is given.
---@param out? perigee.Array
---@return perigee.Array
function Array:floor(out) end

---The ceiling of each element, in `out` if it is given.
---@param out? perigee.Array
---@return perigee.Array
function Array:ceil(out) end

---The square root of each element, in `out` if it is given.
---@param out? perigee.Array
---@return perigee.Array
function Array:sqrt(out) end

---The exponential of each element, in `out` if it is given.
---@param out? perigee.Array
---@return perigee.Array
function Array:exp(out) end

---The natural logarithm of each element, in `out` if it is given.
---@param out? perigee.Array
---@return perigee.Array
function Array:log(out) end

---The base-2 logarithm of each element, in `out` if it is given.
---@param out? perigee.Array
---@return perigee.Array
function Array:log2(out) end

---The base-10 logarithm of each element, in `out` if it is given.
---@param out? perigee.Array
---@return perigee.Array
function Array:log10(out) end

---The sine of each element, in `out` if it is given.
---@param out? perigee.Array
---@return perigee.Array
function Array:sin(out) end

---The cosine of each element, in `out` if it is given.
---@param out? perigee.Array
---@return perigee.Array
function Array:cos(out) end

---The tangent of each element, in `out` if it is given.
---@param out? perigee.Array
---@return perigee.Array
function Array:tan(out) end

---The arc sine of each element, in `out` if it is given.
---@param out? perigee.Array
---@return perigee.Array
function Array:asin(out) end

---The arc cosine of each element, in `out` if it is given.
---@param out? perigee.Array
---@return perigee.Array
function Array:acos(out) end

---The arc tangent of each element, in `out` if it is given.
---@param out? perigee.Array
---@return perigee.Array
function Array:atan(out) end

---The hyperbolic tangent of each element, in `out` if it is given.
---@param out? perigee.Array
---@return perigee.Array
function Array:tanh(out) end

---The sum of all elements, or an array of those along one dimension.
---@return number
---@overload fun(self: perigee.Array, dimension: integer): perigee.Array
function Array:sum() end

---The mean of all elements, or an array of those along one dimension.
---@return number
---@overload fun(self: perigee.Array, dimension: integer): perigee.Array
function Array:mean() end

---The least of all elements, or an array of those along one dimension.
---@return number
---@overload fun(self: perigee.Array, dimension: integer): perigee.Array
function Array:min() end

---The greatest of all elements, or an array of those along one dimension.
---@return number
---@overload fun(self: perigee.Array, dimension: integer): perigee.Array
function Array:max() end

---The root of the sum of the squares of all elements, or an array of those along one dimension.
---@return number
---@overload fun(self: perigee.Array, dimension: integer): perigee.Array
function Array:norm() end

---The sum of the products of the elements of two arrays of one shape.
---@param b perigee.Array
---@return number
function Array:dot(b) end

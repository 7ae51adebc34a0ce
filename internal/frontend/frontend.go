// Package frontend says what a frontend is: something that turns a user's code into cases for the engine.
package frontend

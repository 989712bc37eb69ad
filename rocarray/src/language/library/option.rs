//! The methods of `Option` and `Result`.

use super::core_functions;
use crate::base::element::DeviceValue;

#[core_functions(option)]
impl<T> Option<T> {
    fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool {
        if let Some(value) = self { test(value) } else { false }
    }

    fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool {
        if let Some(value) = self { test(value) } else { true }
    }

    fn as_ref(&self) -> Option<&T> {
        if let Some(value) = self { Some(value) } else { None }
    }

    fn as_mut(&mut self) -> Option<&mut T> {
        if let Some(value) = self { Some(value) } else { None }
    }

    fn iter(&self) -> impl Iterator<Item = &T> {
        self.as_ref().into_iter()
    }

    fn unwrap_or(self, fallback: T) -> T {
        if let Some(value) = self { value } else { fallback }
    }

    fn unwrap_or_else(self, fallback: impl FnOnce() -> T) -> T {
        if let Some(value) = self { value } else { fallback() }
    }

    fn map<U>(self, function: impl FnOnce(T) -> U) -> Option<U> {
        if let Some(value) = self { Some(function(value)) } else { None }
    }

    fn map_or<U>(self, fallback: U, function: impl FnOnce(T) -> U) -> U {
        if let Some(value) = self { function(value) } else { fallback }
    }

    fn map_or_else<U>(self, fallback: impl FnOnce() -> U, function: impl FnOnce(T) -> U) -> U {
        if let Some(value) = self { function(value) } else { fallback() }
    }

    fn inspect(self, look: impl FnOnce(&T)) -> Option<T> {
        if let Some(value) = self {
            look(&value);
        }
        self
    }

    fn ok_or<E>(self, error: E) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error) }
    }

    fn ok_or_else<E>(self, error: impl FnOnce() -> E) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error()) }
    }

    fn and<U>(self, other: Option<U>) -> Option<U> {
        if self.is_some() { other } else { None }
    }

    fn and_then<U>(self, function: impl FnOnce(T) -> Option<U>) -> Option<U> {
        function(self?)
    }

    fn filter(self, test: impl FnOnce(&T) -> bool) -> Option<T> {
        let value = self?;
        if test(&value) { Some(value) } else { None }
    }

    fn or(self, other: Option<T>) -> Option<T> {
        if self.is_some() { self } else { other }
    }

    fn or_else(self, other: impl FnOnce() -> Option<T>) -> Option<T> {
        if self.is_some() { self } else { other() }
    }

    fn xor(self, other: Option<T>) -> Option<T> {
        if self.is_some() == other.is_some() { None } else { self.or(other) }
    }

    fn zip<U>(self, other: Option<U>) -> Option<(T, U)> {
        Some((self?, other?))
    }

    fn take(&mut self) -> Option<T> {
        std::mem::replace(self, None)
    }

    fn take_if(&mut self, test: impl FnOnce(&mut T) -> bool) -> Option<T> {
        if test(self.as_mut()?) { self.take() } else { None }
    }

    fn replace(&mut self, value: T) -> Option<T> {
        std::mem::replace(self, Some(value))
    }

    fn insert(&mut self, value: T) -> &mut T {
        *self = Some(value);
        self.as_mut().unwrap()
    }

    fn get_or_insert(&mut self, value: T) -> &mut T {
        self.get_or_insert_with(|| value)
    }

    fn get_or_insert_with(&mut self, value: impl FnOnce() -> T) -> &mut T {
        if self.is_none() {
            *self = Some(value());
        }
        self.as_mut().unwrap()
    }
}

#[core_functions(option)]
impl<T: DeviceValue + Default> Option<T> {
    fn unwrap_or_default(self) -> T {
        if let Some(value) = self { value } else { T::default() }
    }
}

#[core_functions(option)]
impl<T> Option<Option<T>> {
    fn flatten(self) -> Option<T> {
        self?
    }
}

#[core_functions(option)]
impl<T, U> Option<(T, U)> {
    fn unzip(self) -> (Option<T>, Option<U>) {
        if let Some((first, second)) = self { (Some(first), Some(second)) } else { (None, None) }
    }
}

#[core_functions(option)]
impl<T, E> Option<Result<T, E>> {
    fn transpose(self) -> Result<Option<T>, E> {
        if let Some(result) = self { result.map(Some) } else { Ok(None) }
    }
}

macro_rules! references {
    ($($mutable:tt)?) => {
        #[core_functions(option)]
        impl<'a, T> Option<&'a $($mutable)? T> {
            fn copied(self) -> Option<T> {
                Some(*self?)
            }
        }

        #[core_functions(option)]
        impl<'a, T: DeviceValue> Option<&'a $($mutable)? T> {
            fn cloned(self) -> Option<T> {
                Some((*self?).clone())
            }
        }
    };
}

references!();
references!(mut);

#[core_functions(result)]
impl<T, E> Result<T, E> {
    fn ok(self) -> Option<T> {
        if let Ok(value) = self { Some(value) } else { None }
    }

    fn err(self) -> Option<E> {
        if let Err(error) = self { Some(error) } else { None }
    }

    fn unwrap_err(self) -> E {
        self.err().expect("called `Result::unwrap_err()` on an `Ok` value")
    }

    fn is_ok_and(self, test: impl FnOnce(T) -> bool) -> bool {
        self.ok().is_some_and(test)
    }

    fn is_err_and(self, test: impl FnOnce(E) -> bool) -> bool {
        self.err().is_some_and(test)
    }

    fn map_or_else<U>(self, fallback: impl FnOnce(E) -> U, function: impl FnOnce(T) -> U) -> U {
        match self {
            Ok(value) => function(value),
            Err(error) => fallback(error),
        }
    }

    fn map_or<U>(self, fallback: U, function: impl FnOnce(T) -> U) -> U {
        self.ok().map_or(fallback, function)
    }

    fn and_then<U>(self, function: impl FnOnce(T) -> Result<U, E>) -> Result<U, E> {
        self.map_or_else(|error| Err(error), function)
    }

    fn or_else<F>(self, function: impl FnOnce(E) -> Result<T, F>) -> Result<T, F> {
        self.map_or_else(function, |value| Ok(value))
    }

    fn map<U>(self, function: impl FnOnce(T) -> U) -> Result<U, E> {
        self.and_then(|value| Ok(function(value)))
    }

    fn map_err<F>(self, function: impl FnOnce(E) -> F) -> Result<T, F> {
        self.or_else(|error| Err(function(error)))
    }

    fn unwrap_or(self, fallback: T) -> T {
        self.ok().unwrap_or(fallback)
    }

    fn unwrap_or_else(self, fallback: impl FnOnce(E) -> T) -> T {
        self.map_or_else(fallback, |value| value)
    }
}

#[core_functions(result)]
impl<T: DeviceValue + Default, E> Result<T, E> {
    fn unwrap_or_default(self) -> T {
        self.ok().unwrap_or_default()
    }
}
